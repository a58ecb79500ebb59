"""Read files as events in one go, without the ledger. Scratch files go to the config's home."""

import logging
from collections.abc import Collection, Sequence
from functools import reduce
from pathlib import Path
from uuid import uuid4

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenhand.config import Config
from evenhand.engine import spark_of
from evenhand.errors import RunError, UsageError
from evenhand.forgotten import ForgottenUsers
from evenhand.sources import log_files
from evenhand.spark_jobs import conversion
from evenhand.spark_jobs.errors import MissingColumnError
from evenhand.spark_jobs.events import LEFT_OUT, RUNS_ON, distinct_events, parse_rows
from evenhand.spark_jobs.session import read_parquet, write_parquet
from evenhand.spark_jobs.settings import Layout

log = logging.getLogger(__name__)


def read_log(config: Config, without: Collection[Path] = ()) -> DataFrame:
    """Its distinct events, from all of its files but those given."""
    others, found, tables = {file.resolve() for file in without}, log_files(config), []
    for section, table in config.tables.items():
        files = [file for file, one in found.items() if one == section and file.resolve() not in others]
        if not files:
            raise UsageError(f"No file with content is at {config.resolve(table.path)} ({section}.path).")
        tables.append(read_rows(config, files, [config.layout(section)]))
    return distinct_events(reduce(lambda first, second: first.unionByName(second), tables), len(tables) > 1)


def read_rows(config: Config, files: Sequence[Path], layouts: Sequence[Layout]) -> DataFrame:
    """The readable rows, by the first layout whose columns the files have."""
    spark, scratch = spark_of(config), config.storage.path(uuid4().hex)
    scratch.mkdir(parents=True)
    refusals, forgotten = [], ForgottenUsers.of(config.storage).filter(config)
    for layout in layouts:
        tasks = [(file, scratch / f"{place}.parquet", str(file)) for place, file in enumerate(files)]
        try:
            conversion.convert_all(spark, [conversion.Conversion(*task, layout.columns(), forgotten) for task in tasks])
        except MissingColumnError as error:
            refusals.append(error)
            continue
        rows = parse_rows(read_parquet(spark, [scratch], conversion.SCHEMA), layout, config.timezone)
        write_parquet(rows.where(~F.col("problem").eqNullSafe(LEFT_OUT)), Path(f"{scratch}-parsed"))
        return _readable(config, read_parquet(spark, [Path(f"{scratch}-parsed")]))
    raise refusals[0]


def _readable(config: Config, parsed: DataFrame) -> DataFrame:
    groups = parsed.groupBy("source", "problem").agg(F.count("*").alias("rows"), F.min("line").alias("line")).collect()
    faults = sorted((one for one in groups if one.problem), key=lambda one: (one.problem != RUNS_ON, -one.rows))
    if faults:
        worst, unreadable, total = faults[0], sum(one.rows for one in faults), sum(one.rows for one in groups)
        message = f"{worst.source}: {worst.problem}. For example: {worst.line!r:.200}"
        if worst.problem == RUNS_ON or unreadable > config.checks.max_unreadable_share * total:
            raise RunError(f"{unreadable:,} row(s) are unreadable (checks.max_unreadable_share). {message}.")
        log.warning("%d unreadable row(s) are left out. %s", unreadable, message)
    return parsed.where(F.col("problem").isNull() & ~F.col("day").isin(list(config.exclude_days)))
