"""Derive the day partitions from the ledger's deliveries."""

import logging
from collections.abc import Container, Iterable
from datetime import date
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenhand.config import Config
from evenhand.engine import spark_of
from evenhand.errors import BadDataError, UsageError
from evenhand.home import Home
from evenhand.ledger import Derivation, Ledger, Partition, Unreadable
from evenhand.spark_jobs import conversion, events
from evenhand.spark_jobs.session import cached, read_parquet, write_parquet
from evenhand.store import fingerprint

log = logging.getLogger(__name__)

LOGIC = 1  # raise it when the same rows would be read as other events


def read_events(config: Config, partitions: Iterable[Partition]) -> DataFrame:
    return read_parquet(spark_of(config), [config.storage.path(one.folder) for one in partitions], events.SCHEMA)


def derive_days(config: Config, ledger: Ledger, folder: str, corrected: Container[str] = ()) -> None:
    """Merge new deliveries into the days that they touch, writing changed days under `folder`.

    When the rules of reading have changed, or a delivery was withdrawn, every day is derived afresh.
    """
    standing = {digest: one for digest, one in ledger.standing().items() if one.section in config.tables}
    withdrawn = sorted(ledger.deliveries.keys() - standing.keys())
    rules = [table.model_dump(exclude={"path"}) for table in config.tables.values()]
    reading = fingerprint(LOGIC, rules, config.timezone, withdrawn)
    afresh = reading != ledger.reading
    sources = [digest for digest, one in standing.items() if one.file and (afresh or one.derivation is None)]
    earlier, recount = ledger.days, set(ledger.recount)
    ledger.reading, ledger.days, ledger.recount = reading, {} if afresh else dict(earlier), []
    if not sources and not recount:
        return
    with cached(_parse(config, ledger, sources)) as parsed:
        touched = _account(config.storage, ledger, sources, parsed, folder) | recount
        _report_lost_rows(config, ledger, sources, parsed, corrected)
        stored = read_events(config, [ledger.days.pop(day) for day in sorted(touched & ledger.days.keys())])
        is_kept = F.col("problem").isNull() & (F.col("day") >= F.lit(ledger.expired_before or date(1970, 1, 1)))
        stored = stored.drop("follows")
        rows = parsed.where(is_kept).select(stored.columns).unionByName(stored)
        with cached(events.distinct_events(rows, config.impressions is not None)) as merged:
            changed = []
            for facts in (row.asDict() for row in events.day_facts(merged).collect()):
                day = facts.pop("day")
                if day in earlier and earlier[day].digest == facts["digest"]:
                    ledger.days[day] = earlier[day]
                else:
                    ledger.days[day] = Partition(folder=f"{folder}/days/date={day}", **facts)
                    changed.append(day)
            _require_clicks(config, ledger, merged)
            if changed:
                log.info("writing %d day(s) of events", len(changed))
                days = merged.where(F.col("day").isin(changed)).withColumn("date", F.col("day"))
                write_parquet(days.hint("rebalance", "date"), config.storage.path(f"{folder}/days"), by="date")


def _parse(config: Config, ledger: Ledger, sources: Iterable[str]) -> DataFrame:
    deliveries, tables = [ledger.deliveries[digest] for digest in sources], []
    for section in config.tables:
        files = [config.storage.path(one.file) for one in deliveries if one.file and one.section == section]
        rows = read_parquet(spark_of(config), files, conversion.SCHEMA)
        tables.append(events.parse_rows(rows, config.layout(section), config.timezone))
    return reduce(lambda first, second: first.unionByName(second), tables)


def _account(home: Home, ledger: Ledger, sources: list[str], parsed: DataFrame, folder: str) -> set[date]:
    """Record each delivery's rows by day, and set the unreadable ones aside. Returns the days with events."""
    derivations = {digest: Derivation() for digest in sources}
    for row in events.row_counts(parsed).orderBy("source", F.desc("rows"), "day", "problem").collect():
        derivation = derivations[row.source]
        if row.problem is None:
            derivation.rows[row.day] = row.rows
        elif row.problem == events.LEFT_OUT:
            derivation.left_out += row.rows
        else:
            derivation.unreadable.append(
                Unreadable(problem=row.problem, day=row.day, rows=row.rows, example=row.example)
            )
            derivation.unreadable_folder = f"{folder}/unreadable/source={row.source}"
    if left_out := sum(one.left_out for one in derivations.values()):
        log.info("%d row(s) are left out by `where`", left_out)
    names = {digest: ledger.deliveries[digest].name for digest, one in derivations.items() if one.unreadable}
    for digest, name in names.items():
        groups = derivations[digest].unreadable
        if runaway := next((group for group in groups if group.problem == events.RUNS_ON), None):
            raise BadDataError(f"{name}: {runaway.problem}, in {runaway.example!r}.")
        # Lines without text are those of forgotten users, whose readable rows have gone too.
        if not derivations[digest].rows and not derivations[digest].left_out and any(group.example for group in groups):
            raise BadDataError(f"{name} has no readable row: {groups[0].problem}. For example: {groups[0].example!r}.")
        log.info("%s: %d unreadable row(s) set aside; %s", name, sum(group.rows for group in groups), groups[0].problem)
    if names:
        files = parsed.sparkSession.createDataFrame(list(names.items()), "source string, file string")
        unreadable = parsed.where(F.col("problem") != events.LEFT_OUT).join(files, "source", "inner")
        write_parquet(
            unreadable.select("source", "file", "problem", "line"), home.path(f"{folder}/unreadable"), by="source"
        )
    for digest, derivation in derivations.items():
        ledger.deliveries[digest].derivation = derivation
    return {day for derivation in derivations.values() for day in derivation.rows}


def _report_lost_rows(
    config: Config, ledger: Ledger, sources: list[str], parsed: DataFrame, corrected: Container[str]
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
            if lost := events.rows_lost(_parse(config, ledger, [file.digests[-2]]), now):
                log.warning(
                    "%s has come back without %d row(s) that it had. They are kept; "
                    "if the file is a correction, withdraw them with `evenhand ingest --replace FILE`",
                    name,
                    lost,
                )


def _require_clicks(config: Config, ledger: Ledger, merged: DataFrame) -> None:
    outcome = config.events.outcome
    if outcome and ledger.days and not any(partition.clicks for partition in ledger.days.values()):
        rule = f"positive: {list(outcome.positive)}" if outcome.positive else f"at_least: {outcome.at_least}"
        raise UsageError(
            f"No row matches events.outcome ({rule}). "
            f"Column `{outcome.column}` holds values such as {events.commonest_outcomes(merged)}."
        )
