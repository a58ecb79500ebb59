"""Which items are clicked together, before the holdout and over all of the sequences."""

from dataclasses import dataclass

from evenhand.days import start_of
from evenhand.feature_stats.co_visits import co_visits
from evenhand.pipeline.results import CoVisitCounts, Sequences
from evenhand.pipeline.window import WindowJob
from evenhand.spark_jobs.session import read_parquet, write_parquet


@dataclass
class CountCoVisits(WindowJob):
    sequences: Sequences

    def execute(self) -> CoVisitCounts:
        clicks = sum(partition.user_clicks for partition in self.snapshot.all_days.values())
        start = start_of(self.sequences.holdout_from, self.snapshot.timezone)
        table = co_visits(read_parquet(self.spark, [self.sequences.shards]), clicks, start)
        write_parquet(table, self.path(CoVisitCounts.neighbours))
        return CoVisitCounts()
