"""Each user's clicks in order, and the holdout that models will be judged on."""

import logging

from evenhand.days import start_of
from evenhand.facts import Sequenced
from evenhand.partitions import read_events
from evenhand.spark_jobs.holdout import choose_holdout, holdout_panel
from evenhand.spark_jobs.sequences import EVENTS_PER_SHARD, click_sequences
from evenhand.spark_jobs.session import read_parquet, write_sorted
from evenhand.steps import Job, Output
from evenhand.tables import capped

log = logging.getLogger(__name__)


def execute(job: Job) -> Output:
    pin = job.run.pin
    shards = 1 + sum(partition.clicks for partition in pin.days.values()) // EVENTS_PER_SHARD
    days = {start_of(day, pin.timezone): day for day in pin.days}
    with capped(read_events(job.run.home, job.run.pin.days.values()), job.run.config.max_clicks_per_user) as (
        events,
        heavy,
    ):
        click_sequences(events, shards).write.parquet(str(job.folder / "shards"))
        holdout = choose_holdout(events, list(days))
        sequences = read_parquet(events.sparkSession, [job.folder / "shards"])
        write_sorted(holdout_panel(events, sequences, holdout.start), job.folder / "panel", "user_id")
    if heavy:
        log.warning(
            "%d user(s) have more than %d clicks (max_clicks_per_user), and keep one on each of their latest items",
            heavy,
            job.run.config.max_clicks_per_user,
        )
    return Output(
        Sequenced(
            holdout_from=days[holdout.start],
            effective_users=holdout.effective_users,
            is_sufficient=holdout.is_sufficient,
            capped_users=heavy,
        )
    )
