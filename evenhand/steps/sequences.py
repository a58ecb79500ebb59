"""Each user's clicks and visits in order, and the holdout and evidence that models will be judged on."""

import logging
from dataclasses import replace

from evenhand.days import start_of
from evenhand.facts import Sequenced
from evenhand.partitions import read_events
from evenhand.spark_jobs.holdout import LEAST_SHARE_WITH_HISTORY, Panels, share_with_history
from evenhand.spark_jobs.sequences import EVENTS_PER_SHARD, click_sequences
from evenhand.spark_jobs.session import read_parquet, write_parquet, write_sorted
from evenhand.spark_jobs.visits import visit_shards
from evenhand.steps import Job, Output
from evenhand.tables import capped

log = logging.getLogger(__name__)


def execute(job: Job) -> Output:
    config, pin = job.run.config, job.run.pin
    days, limit = {start_of(day, pin.timezone): day for day in pin.days}, config.max_clicks_per_user
    with capped(read_events(job.run.config, pin.days.values()), limit) as (events, heavy):
        shards = 1 + sum(partition.clicks for partition in pin.days.values()) // EVENTS_PER_SHARD
        write_parquet(click_sequences(events, shards), job.folder / "shards")
        sequences = read_parquet(events.sparkSession, [job.folder / "shards"])
        if config.events.has_impressions:
            shards = 1 + sum(partition.events for partition in pin.days.values()) // EVENTS_PER_SHARD
            write_parquet(visit_shards(events, sequences, limit, shards), job.folder / "visits")

        returning = share_with_history(sequences, max(days))
        is_sessions = returning < LEAST_SHARE_WITH_HISTORY and len(days) > 1
        panels = Panels(events, sequences, is_sessions if config.judge == "auto" else config.judge == "next-click")
        holdout = panels.choose(list(days), config.evidence_ladder)
        panel = panels.panel(holdout)
        if not any(partition.user_clicks for day, partition in pin.days.items() if day < days[holdout.start]):
            holdout, panel = replace(holdout, effective_users=0), panel.limit(0)  # there will be no weights to judge
        write_sorted(panel, job.folder / "panel", "user_id", "cut")
    if heavy:
        log.warning(
            "%d user(s) have more than %d clicks (max_clicks_per_user), and keep one on each of their latest items",
            heavy,
            limit,
        )
    return Output(
        Sequenced(
            holdout_from=days[holdout.start],
            evidence=holdout.evidence,
            effective_users=holdout.effective_users,
            is_sufficient=holdout.is_sufficient,
            click_by_click=panels.click_by_click,
            share_with_history=returning,
            capped_users=heavy,
        )
    )
