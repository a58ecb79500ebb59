"""The clicks of the days that are scored, and all that was known on their eve."""

from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import functions as F

from evenhand.config.settings import Config
from evenhand.days import ONE_DAY
from evenhand.errors import RunError
from evenhand.feature_stats.co_visits import co_visits
from evenhand.feature_stats.popularity import daily_popularity
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.partitions import read_events
from evenhand.ingest.snapshot import Window
from evenhand.pipeline.tables import capped
from evenhand.spark_jobs.deriving.leave_out import held_out_users
from evenhand.spark_jobs.deriving.sequences import EVENTS_PER_SHARD, click_sequences
from evenhand.spark_jobs.session import read_parquet, session, write_parquet, write_sorted
from evenhand.training.data.item_tables import ItemTables
from evenhand.training.evaluation.evaluator import Evaluator
from evenhand.training.settings.correction import HALF_LIVES
from evenhand.training.settings.evidence import WEIGHT_FLOORS


def returning_users(config: Config, ledger: Ledger, first: date, last: date, k: int, scratch: Path) -> Evaluator:
    """Those who click from `first` to `last`, and would have had a list from a run on the day before."""
    home, eve, excluded = config.storage, first - ONE_DAY, list(config.exclude_days)
    window = Window(
        first=first - timedelta(config.window_days),
        last=eve,
        excluded=excluded,
        history_from=first - timedelta(config.days_read),
    )
    scored, known = Window(first=first, last=last, excluded=excluded).of(ledger), window.of(ledger)
    for days, lack in (scored, f"from {first} to {last}"), (known, f"in the {config.window_days} days before {first}"):
        if not any(partition.user_clicks for partition in days.values()):
            raise RunError(f"The log has no click by a known user {lack}. {ledger.describe_coverage()}")
    spark, read = session(config.execution.spark), window.earlier(ledger) | known
    clicks = sum(partition.user_clicks for partition in read.values())
    with capped(read_events(spark, home, read.values()), config.max_clicks_per_user) as events:
        write_parquet(click_sequences(events.where("positive"), 1 + clicks // EVENTS_PER_SHARD), scratch / "sequences")
        recent = events.where(F.col("day") >= window.first)
        write_sorted(daily_popularity(recent, HALF_LIVES, config.timezone), scratch / "daily", "day", "item_id")
    sequences = read_parquet(spark, [scratch / "sequences"])
    write_parquet(co_visits(sequences, clicks), scratch / "co-visits")
    held = read_events(spark, home, scored.values()).where("positive").join(sequences, "user_id", "semi")
    write_sorted(
        held_out_users(held, sequences, WEIGHT_FLOORS).where(F.size("targets") > 0), scratch / "users", "user_id"
    )
    users = pq.read_table(scratch / "users", partitioning=None)
    if not len(users):
        raise RunError(f"No user who clicks from {first} to {last} has clicked before, so no list could be theirs.")
    items = ItemTables(scratch / "daily", None, co_visits=scratch / "co-visits")
    stats = items.with_co_visits(items.stats_after(eve), "whole")
    return Evaluator(users, stats, replace(config.list_rule, k=k))
