"""Enter the log's files in the ledger: each content once, under whatever name it comes."""

import logging
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from evenhand.config.log import Log
from evenhand.errors import RunError, UsageError
from evenhand.ingest.forgotten import ForgottenUsers
from evenhand.ingest.ledger import Delivery, Ledger, SourceFile
from evenhand.ingest.sources import log_files, source_name
from evenhand.spark_jobs.reading.conversion import Conversion, convert_all
from evenhand.spark_jobs.reading.formats import partition_values
from evenhand.spark_jobs.session import session
from evenhand.spark_jobs.settings import Section, SparkSettings, column_key
from evenhand.storage.files import stamp
from evenhand.storage.fingerprints import content_digest, fingerprint
from evenhand.storage.layout import Home

logger = logging.getLogger(__name__)

Present = dict[str, tuple[Path, Section]]  # a file for each content, by its digest


def file_digest(file: Path, section: Section = "events") -> str:
    """The same bytes mean other rows in the other table, or in another Hive-style folder."""
    content, folders = content_digest(file), partition_values(file)
    return fingerprint(content, section, folders) if folders or section != "events" else content


def notice_files(log: Log, ledger: Ledger) -> Present:
    """Record what each name now holds."""
    files = log_files(log)
    for section, table in log.tables.items():
        if section in files.values():
            continue
        if all(delivery.section != section for delivery in ledger.deliveries.values()):
            raise UsageError(f"No file with content is at {log.resolve(table.path)} ({section}.path).")
        logger.info("no file is at %s; using earlier deliveries", log.resolve(table.path))
    present: Present = {}
    for file, section in files.items():
        known = ledger.files.setdefault(source_name(log, file), SourceFile(stamp="", digests=[]))
        held = ledger.deliveries.get(known.digests[-1]) if known.digests else None
        if held and held.section != section:  # the config has moved the file to the other table
            held.withdrawn, known.stamp = True, ""
        if known.stamp != (now := stamp(file)):
            digest = file_digest(file, section)
            known.stamp, known.digests = now, [*(other for other in known.digests if other != digest), digest]
            if held and held.section != section and digest in ledger.deliveries:
                ledger.deliveries[digest].withdrawn = False
        present.setdefault(known.digests[-1], (file, section))
    return present


def restore_present(log: Log, ledger: Ledger, files: Sequence[Path]) -> None:
    """A correction may go back to a content that was withdrawn."""
    for file in files:
        name = source_name(log, file)
        if name not in ledger.files:
            raise UsageError(f"{file} is not one of the log's files, so there is nothing to replace.")
        if file.exists() and (present := ledger.deliveries.get(ledger.files[name].digests[-1])):
            present.withdrawn = False


def withdraw_earlier(log: Log, ledger: Ledger, file: Path, covering: date | None) -> None:
    """Withdraw what the name held before for the same days, or for the day `covering`, or last held if it is gone.

    A name that is refilled each night has held other days too, whose files no longer exist.
    """
    name = source_name(log, file)
    held = [ledger.deliveries[digest] for digest in ledger.files[name].digests if digest in ledger.deliveries]
    present = held.pop() if file.exists() else None
    standing = [delivery for delivery in held if not delivery.withdrawn]
    if covering:
        chosen = [delivery for delivery in standing if covering in delivery.days]
    elif present and present.days:
        chosen = [delivery for delivery in standing if _have_the_same_days(delivery, present)]
    else:
        chosen = [delivery for delivery in held[-1:] if not delivery.withdrawn]
    for delivery in chosen:
        delivery.withdrawn = True
        logger.info("%s: withdrawing its earlier delivery of %s", name, delivery.describe())
    if not chosen:
        other = f" Its last, of {standing[-1].describe()}, is kept; --covering DATE withdraws it." if standing else ""
        logger.info("%s has no earlier delivery of the same days to withdraw.%s", name, other)


def _have_the_same_days(first: Delivery, second: Delivery) -> bool:
    """For most of the smaller one's rows, as a day's file may spill a little past midnight."""
    shared = sum(min(rows, second.days.get(day, 0)) for day, rows in first.days.items())
    return 2 * shared > min(sum(first.days.values()), sum(second.days.values()))


def receive(log: Log, home: Home, spark: SparkSettings, ledger: Ledger, present: Present, folder: str) -> None:
    """Convert into `folder` each content that is new, or that lacks a column which the config now uses."""
    conversions, forgotten = [], ForgottenUsers.of(home).filter(log)
    for digest in present | ledger.standing():
        stored = ledger.deliveries.get(digest)
        section = stored.section if stored else present[digest][1]
        wanted = log.layout(section).columns() if section in log.tables else {}
        keys = {column_key(column) for column in wanted.values()}
        if stored and (stored.withdrawn or not stored.file or keys <= set(stored.columns)):
            continue
        if digest not in present:
            lost = ledger.deliveries[digest]
            raise UsageError(
                f"The config now uses the column `{min(keys - set(lost.columns))}`, which was not kept from an "
                f"earlier {lost.name}, and that file is gone. Put it back, undo the change, or start a new home."
            )
        kept = {f"kept {column}": column for column in (stored.columns if stored else []) if column not in keys}
        source, file = present[digest][0], f"{folder}/{digest}.parquet"
        conversions.append(Conversion(source, home.path(file), digest, wanted | kept, forgotten))
        columns = sorted(keys | set(kept.values()))
        ledger.deliveries[digest] = Delivery(name=source_name(log, source), file=file, columns=columns, section=section)
    if not conversions:
        return
    logger.info("reading %d file(s)", len(conversions))
    home.path(folder).mkdir(parents=True)
    convert_all(session(spark), conversions)
    for conversion in conversions:
        if stamp(conversion.file) != ledger.files[source_name(log, conversion.file)].stamp:
            raise RunError(f"{conversion.file} changed while it was being read. Run again once it is complete.")
