"""A run's window of events, as all of its tables count them."""

from abc import ABC
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from evenhand.ingest.partitions import read_events
from evenhand.ingest.snapshot import Snapshot
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Ingestion, Validation
from evenhand.spark_jobs.deriving.sequences import cap_clicks
from evenhand.spark_jobs.session import read_parquet, session


@dataclass
class WindowJob(Job, ABC):
    """A Spark step that derives a table from the window."""

    ingestion: Ingestion
    validation: Validation

    @property
    def snapshot(self) -> Snapshot:
        return self.validation.usable(self.ingestion)

    @property
    def spark(self) -> SparkSession:
        return session(self.config.execution.spark)

    def events(self) -> DataFrame:
        events = read_events(self.spark, self.run.home, self.snapshot.days.values())
        if not self.validation.capped_users:
            return events
        heavy = read_parquet(self.spark, [self.validation.heavy_users])
        return cap_clicks(events, heavy, self.config.max_clicks_per_user)
