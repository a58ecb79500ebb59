"""Derive the day partitions from the ledger's deliveries."""

import logging
from collections.abc import Callable, Container, Iterable
from datetime import date
from functools import partial, reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from evenhand.config.log import Log
from evenhand.errors import UsageError
from evenhand.ingest.forgotten import ForgottenUsers, withhold_unreadable
from evenhand.ingest.ledger import Ledger, Partition
from evenhand.ingest.unreadable import count_rows
from evenhand.spark_jobs.reading import conversion, events
from evenhand.spark_jobs.reading.forgetting import UserFilter
from evenhand.spark_jobs.session import cached, read_parquet, session, write_parquet
from evenhand.spark_jobs.settings import Outcome, SparkSettings
from evenhand.storage.fingerprints import fingerprint
from evenhand.storage.layout import Home

logger = logging.getLogger(__name__)

LOGIC = 1  # raise it when the same rows would be read as other events


def read_events(spark: SparkSession, home: Home, partitions: Iterable[Partition]) -> DataFrame:
    return read_parquet(spark, [home.path(partition.folder) for partition in partitions], events.SCHEMA)


def derive_days(
    log: Log, home: Home, spark: SparkSettings, ledger: Ledger, folder: str, corrected: Container[str] = ()
) -> None:
    """Merge new deliveries into the days that they touch, writing changed days under `folder`.

    When the rules of reading have changed, or a delivery was withdrawn, every day is derived afresh.
    """
    standing = {digest: delivery for digest, delivery in ledger.standing().items() if delivery.section in log.tables}
    withdrawn = sorted(ledger.deliveries.keys() - standing.keys())
    rules = [table.model_dump(exclude={"path"}) for table in log.tables.values()]
    reading = fingerprint(LOGIC, rules, log.timezone, withdrawn)
    afresh = reading != ledger.reading
    sources = [
        digest for digest, delivery in standing.items() if delivery.file and (afresh or delivery.derivation is None)
    ]
    earlier, recount = ledger.days, set(ledger.recount)
    ledger.reading, ledger.days, ledger.recount = reading, {} if afresh else dict(earlier), []
    if not sources and not recount:
        return
    parse, forgotten = partial(_parse, log, home, session(spark), ledger), ForgottenUsers.of(home).filter(log)
    with cached(parse(sources)) as parsed:
        touched = _account(home, ledger, sources, parsed, folder, forgotten) | recount
        _report_lost_rows(parse, ledger, sources, parsed, corrected)
        stored = read_events(
            session(spark), home, [ledger.days.pop(day) for day in sorted(touched & ledger.days.keys())]
        )
        is_kept = F.col("problem").isNull() & (F.col("day") >= F.lit(ledger.expired_before or date(1970, 1, 1)))
        stored = stored.drop("follows")
        rows = parsed.where(is_kept).select(stored.columns).unionByName(stored)
        with cached(events.distinct_events(rows, log.impressions is not None)) as merged:
            changed = []
            for facts in (row.asDict() for row in events.day_facts(merged).collect()):
                day = facts.pop("day")
                if day in earlier and earlier[day].digest == facts["digest"]:
                    ledger.days[day] = earlier[day]
                else:
                    ledger.days[day] = Partition(folder=f"{folder}/days/date={day}", **facts)
                    changed.append(day)
            _require_clicks(log.events.outcome, ledger, merged)
            if changed:
                logger.info("writing %d day(s) of events", len(changed))
                days = merged.where(F.col("day").isin(changed)).withColumn("date", F.col("day"))
                write_parquet(days.hint("rebalance", "date"), home.path(f"{folder}/days"), by="date")
    if forgotten:
        for digest in sources:
            withhold_unreadable(forgotten, log, home, ledger.deliveries[digest])


def _parse(log: Log, home: Home, spark: SparkSession, ledger: Ledger, sources: Iterable[str]) -> DataFrame:
    deliveries, tables = [ledger.deliveries[digest] for digest in sources], []
    for section in log.tables:
        files = [home.path(delivery.file) for delivery in deliveries if delivery.file and delivery.section == section]
        rows = read_parquet(spark, files, conversion.SCHEMA)
        tables.append(events.parse_rows(rows, log.layout(section), log.timezone))
    return reduce(lambda first, second: first.unionByName(second), tables)


def _account(
    home: Home, ledger: Ledger, sources: list[str], parsed: DataFrame, folder: str, forgotten: UserFilter | None
) -> set[date]:
    """Record each delivery's rows by day, and set the unreadable ones aside. Returns the days with events."""
    names = {digest: ledger.deliveries[digest].name for digest in sources}
    counts = count_rows(parsed, names, forgotten)
    damaged = {digest: name for digest, name in names.items() if counts[digest].unreadable}
    if damaged:
        files = parsed.sparkSession.createDataFrame(list(damaged.items()), "source string, file string")
        unreadable = parsed.where(F.col("problem") != events.LEFT_OUT).join(files, "source", "inner")
        write_parquet(
            unreadable.select("source", "file", "problem", "line"), home.path(f"{folder}/unreadable"), by="source"
        )
    for digest, counted in counts.items():
        counted.unreadable_folder = f"{folder}/unreadable/source={digest}" if digest in damaged else None
        ledger.deliveries[digest].derivation = counted
    return {day for counted in counts.values() for day in counted.rows}


def _report_lost_rows(
    parse: Callable[[list[str]], DataFrame],
    ledger: Ledger,
    sources: list[str],
    parsed: DataFrame,
    corrected: Container[str],
) -> None:
    """Say when a known name has come back without rows that it had, which stay in the log."""
    settled = ledger.standing().keys() - set(sources)
    for name, file in ledger.files.items():
        if (
            name not in corrected
            and len(file.digests) > 1
            and file.digests[-1] in sources
            and file.digests[-2] in settled
        ):
            now = parsed.where(F.col("source") == file.digests[-1])
            if lost := events.rows_lost(parse([file.digests[-2]]), now):
                logger.warning(
                    "%s has come back without %d row(s) that it had. They are kept; "
                    "if the file is a correction, withdraw them with `evenhand ingest --replace FILE`",
                    name,
                    lost,
                )


def _require_clicks(outcome: Outcome | None, ledger: Ledger, merged: DataFrame) -> None:
    if outcome and ledger.days and not any(partition.clicks for partition in ledger.days.values()):
        rule = f"positive: {list(outcome.positive)}" if outcome.positive else f"at_least: {outcome.at_least}"
        raise UsageError(
            f"No row matches events.outcome ({rule}). "
            f"Column `{outcome.column}` holds values such as {events.commonest_outcomes(merged)}."
        )
