"""Each item's clicks and impressions, by day and over the window."""

from dataclasses import dataclass

from evenhand.feature_stats.popularity import daily_popularity, item_popularity
from evenhand.pipeline.results import Popularity
from evenhand.pipeline.window import WindowJob
from evenhand.spark_jobs.session import read_parquet, write_sorted
from evenhand.training.settings.correction import HALF_LIVES


@dataclass
class CountPopularity(WindowJob):
    def execute(self) -> Popularity:
        daily = self.path(Popularity.daily)
        write_sorted(daily_popularity(self.events(), HALF_LIVES, self.snapshot.timezone), daily, "day", "item_id")
        write_sorted(item_popularity(read_parquet(self.spark, [daily])), self.path(Popularity.items), "item_id")
        return Popularity()
