"""Each user's clicks and visits in order, and the holdout and evidence that models will be judged on."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pyspark.sql import DataFrame

from evenhand.days import start_of
from evenhand.facts import Sequenced, Validated
from evenhand.partitions import read_events
from evenhand.run import Run
from evenhand.spark_jobs.holdout import LEAST_SHARE_WITH_HISTORY, Panels, share_with_history
from evenhand.spark_jobs.sequences import EVENTS_PER_SHARD, click_sequences
from evenhand.spark_jobs.session import read_parquet, write_parquet, write_sorted
from evenhand.spark_jobs.visits import visit_shards
from evenhand.steps import Job, Output
from evenhand.steps.window import window_events
from evenhand.tables import capped


def execute(job: Job) -> Output:
    config, pin, events = job.run.config, job.run.pin, window_events(job.run)
    days = {start_of(day, pin.timezone): day for day in pin.days}
    _write_sequences(job.run, events, job.folder / "shards")
    sequences = read_parquet(events.sparkSession, [job.folder / "shards"])
    if config.has_impressions:
        shards = 1 + sum(partition.events for partition in pin.days.values()) // EVENTS_PER_SHARD
        write_parquet(visit_shards(events, sequences, config.max_clicks_per_user, shards), job.folder / "visits")

    returning = share_with_history(sequences, max(days))
    is_sessions = returning < LEAST_SHARE_WITH_HISTORY and len(days) > 1
    click_by_click = is_sessions if config.judge == "auto" else config.judge == "next-click"
    with closing(Panels(events, sequences, click_by_click)) as panels:
        holdout = panels.choose(list(days), config.evidence_ladder)
        panel = panels.panel(holdout)
        if not any(partition.user_clicks for day, partition in pin.days.items() if day < days[holdout.start]):
            holdout, panel = replace(holdout, effective_users=0), panel.limit(0)  # there will be no weights to judge
        write_sorted(panel, job.folder / "panel", "user_id", "cut")
    return Output(
        Sequenced(
            holdout_from=days[holdout.start],
            evidence=holdout.evidence,
            effective_users=holdout.effective_users,
            is_sufficient=holdout.is_sufficient,
            click_by_click=click_by_click,
            share_with_history=returning,
            capped_users=job.run.facts("validate", Validated).capped_users,
        )
    )


def _write_sequences(run: Run, events: DataFrame, folder: Path) -> None:
    pin = run.pin
    shards = 1 + sum(partition.clicks for partition in pin.all_days.values()) // EVENTS_PER_SHARD
    if not pin.earlier:
        write_parquet(click_sequences(events, shards), folder)
        return
    clicks = read_events(run.config, pin.earlier.values()).where("positive")
    with capped(clicks, run.config.max_clicks_per_user) as earlier:
        write_parquet(click_sequences(events.unionByName(earlier), shards), folder)
