"""Measure a snapshot's days with Spark, for the checks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from evenhand.guards.checks import Check
from evenhand.guards.day_rules import SHOWN, Content
from evenhand.guards.suites import Suites
from evenhand.ingest.partitions import read_events
from evenhand.ingest.snapshot import Snapshot
from evenhand.spark_jobs.deriving.content import available_counts, content_counts
from evenhand.spark_jobs.session import read_parquet
from evenhand.storage.layout import Home


@dataclass(frozen=True)
class Measurer:
    spark: SparkSession
    home: Home
    snapshot: Snapshot
    has_two_tables: bool  # whose ids can then break apart from each other
    suites: Suites

    def events(self, days: Iterable[date]) -> DataFrame:
        return read_events(self.spark, self.home, [self.snapshot.all_days[day] for day in sorted(days)])

    @cached_property
    def items(self) -> DataFrame | None:
        catalogue = self.snapshot.catalogue
        return read_parquet(self.spark, [self.home.path(catalogue.folder)]) if catalogue else None

    def content(self, days: Sequence[date], trusted: Collection[date]) -> dict[date, dict[str, Content]]:
        """Of each of the days, beside the trusted days before it."""
        earlier = [day for day in trusted if day < max(days)]
        found: dict[date, dict[str, Content]] = defaultdict(dict)
        for row in (
            content_counts(self.events(days), self.events(earlier), self.items).orderBy(F.desc("positive")).collect()
        ):
            if row.positive or self.has_two_tables:
                found[row.day]["" if row.positive else SHOWN] = Content.model_validate(row.asDict())
        return found

    def catalogue_items(self, days: Sequence[date]) -> dict[date, int | None]:
        if self.items is None:
            return dict.fromkeys(days)
        return dict(zip(days, available_counts(self.items, days), strict=True))

    def own_checks(self, day: date) -> list[Check]:
        """The user's expectations. Those on the catalogue say nothing about an earlier day."""
        events = self.events([day]).select(
            "user_id", "item_id", F.timestamp_micros("time").alias("time"), "positive", "position", "random"
        )
        checks = self.suites.own_checks("events", events, keep=day == self.snapshot.window.last)
        if self.items is not None and self.snapshot.catalogue and day == self.snapshot.window.last:
            fields = enumerate(self.snapshot.catalogue.fields)
            features = [
                F.nullif(F.array_join(F.col("features")[place], "|"), F.lit("")).alias(name) for place, name in fields
            ]
            checks += self.suites.own_checks(
                "items", self.items.select("item_id", "available_from", "available_until", *features), keep=True
            )
        return checks
