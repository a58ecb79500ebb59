"""The window's events as the sequences and popularity steps both count them."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame

from evenhand.partitions import read_events
from evenhand.run import Run
from evenhand.spark_jobs.sequences import cap_clicks, heavy_users
from evenhand.spark_jobs.session import cached


@contextmanager
def capped_events(run: Run) -> Iterator[tuple[DataFrame, int]]:
    """The events, and how many users had more clicks than the limit."""
    events, limit = read_events(run.home, run.pin.days.values()), run.config.max_clicks_per_user
    with cached(heavy_users(events, limit)) as heavy:
        count = heavy.count()
        yield (cap_clicks(events, heavy, limit) if count else events), count
