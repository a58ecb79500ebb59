"""Each item's clicks and impressions, by day and over the window."""

from evenhand.feature_stats.popularity import daily_popularity, item_popularity
from evenhand.spark_jobs.session import read_parquet, write_sorted
from evenhand.steps import Job, Output
from evenhand.steps.window import window_events
from evenhand.training.settings import HALF_LIVES


def execute(job: Job) -> Output:
    events = window_events(job.run)
    write_sorted(daily_popularity(events, HALF_LIVES, job.run.pin.timezone), job.folder / "daily", "day", "item_id")
    daily = read_parquet(events.sparkSession, [job.folder / "daily"])
    write_sorted(item_popularity(daily), job.folder / "items", "item_id")
    return Output()
