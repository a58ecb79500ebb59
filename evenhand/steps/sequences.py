"""Each user's clicks and visits in order, the holdout and evidence to evaluate on, and co-visits up to and with it."""

from contextlib import closing
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame

from evenhand.days import start_of
from evenhand.feature_stats.co_visits import co_visits
from evenhand.ingest.partitions import read_events
from evenhand.pipeline.results import Sequences
from evenhand.pipeline.tables import capped, holdout_sampler
from evenhand.pipeline.window import WindowJob
from evenhand.spark_jobs.deriving.sequences import EVENTS_PER_SHARD, click_sequences
from evenhand.spark_jobs.deriving.visits import visit_shards
from evenhand.spark_jobs.session import read_parquet, write_parquet, write_sorted


@dataclass
class BuildSequences(WindowJob):
    def execute(self) -> Sequences:
        config, snapshot, events = self.config, self.snapshot, self.events()
        days = {start_of(day, snapshot.timezone): day for day in snapshot.days}
        self._write_shards(events)
        sequences = read_parquet(self.spark, [self.path(Sequences.shards)])
        if config.has_impressions:
            shards = 1 + sum(partition.events for partition in snapshot.days.values()) // EVENTS_PER_SHARD
            visits = visit_shards(events, sequences, config.max_clicks_per_user, shards)
            write_parquet(visits, self.path(Sequences.visits))
        with closing(holdout_sampler(events, sequences, list(days), config.judge)) as sampler:
            holdout = sampler.choose(list(days), config.evidence_ladder)
            panel, first = sampler.panel(holdout), days[holdout.start]
            if not any(partition.user_clicks for day, partition in snapshot.days.items() if day < first):
                holdout, panel = replace(holdout, effective_users=0), panel.limit(0)  # no weights could be evaluated
            write_sorted(panel, self.path(Sequences.panel), "user_id", "cut")
        if config.needs_co_visits:
            clicks = sum(partition.user_clicks for partition in snapshot.all_days.values())
            write_parquet(co_visits(sequences, clicks, holdout.start), self.path(Sequences.co_visits))
        return Sequences(
            holdout_from=first,
            evidence=holdout.evidence,
            effective_users=holdout.effective_users,
            is_sufficient=holdout.is_sufficient,
            click_by_click=sampler.click_by_click,
            share_with_history=sampler.share_with_history,
            capped_users=self.validation.capped_users,
        )

    def _write_shards(self, events: DataFrame) -> None:
        snapshot, folder = self.snapshot, self.path(Sequences.shards)
        shards = 1 + sum(partition.clicks for partition in snapshot.all_days.values()) // EVENTS_PER_SHARD
        if not snapshot.earlier:
            write_parquet(click_sequences(events, shards), folder)
            return
        clicks = read_events(self.spark, self.run.home, snapshot.earlier.values()).where("positive")
        with capped(clicks, self.config.max_clicks_per_user) as earlier:
            write_parquet(click_sequences(events.unionByName(earlier), shards), folder)
