"""The window's events, as every table of a run counts them."""

from pyspark.sql import DataFrame

from evenhand.engine import spark_of
from evenhand.facts import Validated
from evenhand.partitions import read_events
from evenhand.run import Run
from evenhand.spark_jobs.sequences import cap_clicks
from evenhand.spark_jobs.session import read_parquet


def window_events(run: Run) -> DataFrame:
    events = read_events(run.config, run.pin.days.values())
    if not run.facts("validate", Validated).capped_users:
        return events
    heavy = read_parquet(spark_of(run.config), [run.folder("validate") / "heavy"])
    return cap_clicks(events, heavy, run.config.max_clicks_per_user)
