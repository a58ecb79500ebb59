"""Read files as events in one go, without the ledger, for commands that store nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce
from pathlib import Path
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from evenhand.config.log import Log
from evenhand.errors import BadDataError, UsageError
from evenhand.ingest.ledger import UnreadableShare
from evenhand.ingest.sources import log_files
from evenhand.ingest.unreadable import count_rows, describe_excess
from evenhand.spark_jobs.errors import MissingColumnError
from evenhand.spark_jobs.reading import conversion
from evenhand.spark_jobs.reading.events import distinct_events, parse_rows
from evenhand.spark_jobs.reading.forgetting import UserFilter
from evenhand.spark_jobs.session import read_parquet, write_parquet
from evenhand.spark_jobs.settings import Layout


@dataclass(frozen=True)
class LogReader:
    log: Log
    spark: SparkSession
    scratch: Path  # must outlive the frames that are returned
    max_unreadable_share: float
    exclude_days: Sequence[date] = ()
    forgotten: UserFilter | None = None

    def events(self, without: Collection[Path] = ()) -> DataFrame:
        """The log's distinct events, from all of its files but those given."""
        others, found, tables = {file.resolve() for file in without}, log_files(self.log), []
        for section, table in self.log.tables.items():
            files = [file for file in found if found[file] == section and file.resolve() not in others]
            if not files:
                raise UsageError(f"No file with content is at {self.log.resolve(table.path)} ({section}.path).")
            tables.append(self.rows(files, [self.log.layout(section)]))
        return distinct_events(reduce(lambda first, second: first.unionByName(second), tables), len(tables) > 1)

    def rows(self, files: Sequence[Path], layouts: Sequence[Layout]) -> DataFrame:
        """The readable rows, by the first layout whose columns the files have."""
        text, parsed = (self.scratch / uuid4().hex for _ in range(2))
        text.mkdir(parents=True)
        rows = self._parsed(files, layouts, text)
        write_parquet(rows, parsed)
        rows = read_parquet(self.spark, [parsed])
        counts = count_rows(rows, {str(file): str(file) for file in files}, self.forgotten)
        if (unreadable := UnreadableShare.of(list(counts.items()))).share > self.max_unreadable_share:
            raise BadDataError(describe_excess(unreadable, self.max_unreadable_share, "the rows"))
        return rows.where(F.col("problem").isNull() & ~F.col("day").isin(list(self.exclude_days)))

    def _parsed(self, files: Sequence[Path], layouts: Sequence[Layout], text: Path) -> DataFrame:
        refusals = []
        for layout in layouts:
            tasks = [
                conversion.Conversion(file, text / f"{place}.parquet", str(file), layout.columns(), self.forgotten)
                for place, file in enumerate(files)
            ]
            try:
                conversion.convert_all(self.spark, tasks)
                return parse_rows(read_parquet(self.spark, [text], conversion.SCHEMA), layout, self.log.timezone)
            except MissingColumnError as error:
                refusals.append(error)
        raise refusals[0]
