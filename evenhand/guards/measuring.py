"""Measure a snapshot's days with Spark, for the checks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from evenhand.guards.checks import Check
from evenhand.guards.day_rules import SHOWN, Content
from evenhand.guards.suites import Suites
from evenhand.ingest.ledger import Partition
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
    last_good: Snapshot | None  # of the latest earlier run whose data passed

    def events(self, days: Iterable[date]) -> DataFrame:
        return self._read(self.snapshot.all_days[day] for day in sorted(days))

    def _read(self, partitions: Iterable[Partition]) -> DataFrame:
        return read_events(self.spark, self.home, partitions)

    @cached_property
    def items(self) -> DataFrame | None:
        return self._items_of(self.snapshot)

    def _items_of(self, snapshot: Snapshot) -> DataFrame | None:
        return read_parquet(self.spark, [self.home.path(snapshot.catalogue.folder)]) if snapshot.catalogue else None

    def content(
        self, days: Mapping[date, Partition], trusted: Mapping[date, Partition], since: Mapping[date, date]
    ) -> dict[date, dict[str, Content]]:
        """Of each of the days, beside the trusted days from its entry in `since` up to it."""
        earlier = [part for other, part in trusted.items() if any(since[day] <= other < day for day in days)]
        counts = content_counts(self._read(days.values()), self._read(earlier), self.items, since)
        found: dict[date, dict[str, Content]] = defaultdict(dict)
        for row in counts.orderBy(F.desc("positive")).collect():
            if row.positive or self.has_two_tables:
                found[row.day]["" if row.positive else SHOWN] = Content.model_validate(row.asDict())
        return found

    def catalogue_items(self, days: Sequence[date]) -> dict[date, int | None]:
        """By today's catalogue, or by that of the last good run for the days up to it."""
        sizes: dict[date, int | None] = dict.fromkeys(days)
        for snapshot in filter(None, (self.snapshot, self.last_good)):
            covered = [day for day in days if day <= snapshot.window.last]
            if covered and (items := self._items_of(snapshot)) is not None and self.items is not None:
                sizes |= zip(covered, available_counts(items, covered), strict=True)
        return sizes

    def own_checks(self, day: Partition, is_today: bool) -> list[Check]:
        """The user's expectations. Those on the catalogue say nothing about an earlier day."""
        events = self._read([day]).select(
            "user_id", "item_id", F.timestamp_micros("time").alias("time"), "positive", "position", "random"
        )
        checks = self.suites.own_checks("events", events, keep=is_today)
        if self.items is not None and self.snapshot.catalogue and is_today:
            fields = enumerate(self.snapshot.catalogue.fields)
            features = [
                F.nullif(F.array_join(F.col("features")[place], "|"), F.lit("")).alias(name) for place, name in fields
            ]
            checks += self.suites.own_checks(
                "items", self.items.select("item_id", "available_from", "available_until", *features), keep=True
            )
        return checks
