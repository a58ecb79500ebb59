"""Stop the run before training if its day is empty, damaged or incomplete."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame

from evenhand.days import hours_until_end
from evenhand.errors import BadDataError
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.partitions import read_events
from evenhand.ingest.unreadable import describe_excess
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Ingestion, Validation
from evenhand.pipeline.run import Run
from evenhand.spark_jobs.deriving.sequences import heavy_users
from evenhand.spark_jobs.reading.catalogue import require_overlap
from evenhand.spark_jobs.session import cached, read_parquet, session, write_sorted
from evenhand.spark_jobs.settings import Check

log = logging.getLogger(__name__)

MEND = (
    "Run it again once its files have arrived, or change `checks.{}` if such a day is normal. "
    "Later runs use its events unless `exclude_days` lists it."
)


@dataclass
class Validate(Job):
    snapshot: Ingestion

    def execute(self) -> Validation:
        # Great Expectations takes seconds to import, which a run that is up to date should not pay.
        from evenhand.spark_jobs.checks import DayVolume, check_day

        run, config, snapshot = self.run, self.config, self.snapshot
        volumes = {
            day: DayVolume(
                partition.events,
                hours_until_end(day, partition.last_time, snapshot.timezone),
                partition.clicks if config.impressions else None,
            )
            for day, partition in snapshot.days.items()
        }
        today = volumes.pop(run.day, DayVolume(0, 24))
        usual = [volume for day, volume in volumes.items() if not config.is_quiet(day)]
        clicks = sum(partition.user_clicks for partition in snapshot.days.values())
        checks = check_day(today, usual, snapshot.unreadable_share, clicks, config.checks)
        if failed := next((check for check in checks if not check.passed), None):
            raise BadDataError(_explain(run, today.events, failed))
        spark, limit = session(config.execution.spark), config.max_clicks_per_user
        events = read_events(spark, run.home, snapshot.days.values())
        if snapshot.catalogue:
            require_overlap(read_parquet(spark, [run.home.path(snapshot.catalogue.folder)]), events)
        capped_users = _write_heavy_users(events, limit, self.path(Validation.heavy_users)) if clicks > limit else 0
        if anonymous := snapshot.days[run.day].anonymous:
            log.info("%d of the day's %d events have no user, and count for popularity only", anonymous, today.events)
        return Validation(checks=checks, capped_users=capped_users)

    def identity(self) -> str:
        return self.snapshot.content()


def _write_heavy_users(events: DataFrame, limit: int, folder: Path) -> int:
    with cached(heavy_users(events, limit)) as heavy:
        if count := heavy.count():
            write_sorted(heavy, folder, "user_id")
            log.warning(
                "%d user(s) have more than %d clicks (max_clicks_per_user), and keep one on each of their latest items",
                count,
                limit,
            )
    return count


def _explain(run: Run, events: int, check: Check) -> str:
    match check.name:
        case "unreadable_share":
            found = Ledger.of(run.home).unreadable_on(run.day)
            if found.share != check.observed:
                return f"The files for {run.day} have changed since `ingest`. Run the day again."
            return (
                f"{describe_excess(found, run.config.checks.max_unreadable_share, f'the rows for {run.day}')} They are "
                f"kept in {run.home.path(found.folder or '')}. After correcting the file, run "
                "`evenhand ingest --replace FILE`."
            )
        case "events":
            return (
                f"The log has no events on {run.day} ({run.config.timezone}). "
                f"{Ledger.of(run.home).describe_coverage()} A day that is meant to be empty belongs in `quiet_days`."
            )
        case "window_clicks":
            return (
                f"The window that ends on {run.day} has no click by a known user. Check events.user and events.outcome."
            )
        case "volume_share":
            return (
                f"{run.day} looks incomplete: it has {events:,} events, and the window's earlier days "
                f"usually have {events / check.observed:,.0f}. {MEND.format('min_volume_share')}"
            )
        case "clicks_share" | "impressions_share":
            kind = check.name.removesuffix("_share")
            return (
                f"{run.day} looks incomplete: it has {check.observed:.0%} of the {kind} that the window's earlier "
                f"days usually have. {MEND.format('min_volume_share')}"
            )
        case _:
            return (
                f"{run.day} looks incomplete: it has no event in its last {check.observed:.1f} hours, "
                f"unlike every earlier day of the window. {MEND.format('max_silent_hours')}"
            )
