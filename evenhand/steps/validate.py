"""Stop the run before training if its day is empty, damaged or incomplete."""

import logging
from pathlib import Path

from pyspark.sql import DataFrame

from evenhand.days import hours_until_end
from evenhand.engine import spark_of
from evenhand.errors import BadDataError
from evenhand.facts import Validated
from evenhand.ledger import Ledger
from evenhand.partitions import read_events
from evenhand.run import Run
from evenhand.spark_jobs.catalogue import require_overlap
from evenhand.spark_jobs.sequences import heavy_users
from evenhand.spark_jobs.session import cached, read_parquet, write_sorted
from evenhand.spark_jobs.settings import Check
from evenhand.steps import Job, Output

log = logging.getLogger(__name__)

MEND = (
    "Run it again once its files have arrived, or change `checks.{}` if such a day is normal. "
    "Later runs use its events unless `exclude_days` lists it."
)


def execute(job: Job) -> Output:
    # Great Expectations takes seconds to import, which a run that is up to date should not pay.
    from evenhand.spark_jobs.checks import DayVolume, check_day

    run, pin = job.run, job.run.pin
    volumes = {
        day: DayVolume(
            one.events,
            hours_until_end(day, one.last_time, pin.timezone),
            one.clicks if run.config.impressions else None,
        )
        for day, one in pin.days.items()
    }
    today = volumes.pop(run.day, DayVolume(0, 24))
    usual = [volume for day, volume in volumes.items() if not run.config.is_quiet(day)]
    clicks = sum(partition.user_clicks for partition in pin.days.values())
    checks = check_day(today, usual, pin.unreadable_share, clicks, run.config.checks)
    if failed := next((check for check in checks if not check.passed), None):
        raise BadDataError(_explain(run, failed))
    events, limit = read_events(run.config, pin.days.values()), run.config.max_clicks_per_user
    if pin.catalogue:
        items = read_parquet(spark_of(run.config), [run.home.path(pin.catalogue.folder)])
        require_overlap(items, events)
    capped_users = _write_heavy_users(events, limit, job.folder / "heavy") if clicks > limit else 0
    if anonymous := pin.days[run.day].anonymous:
        log.info("%d of the day's %d events have no user, and count for popularity only", anonymous, today.events)
    return Output(Validated(checks=checks, capped_users=capped_users), identity=pin.content())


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


def _explain(run: Run, check: Check) -> str:
    match check.name:
        case "unreadable_share":
            return (
                f"{check.observed:.1%} of the rows for {run.day} are unreadable, and "
                f"checks.max_unreadable_share allows {check.most:.1%}. {_worst_file(run)}"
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
            events = run.pin.days[run.day].events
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


def _worst_file(run: Run) -> str:
    charges = [
        (rows, delivery.name, group, delivery.derivation.unreadable_folder or "")
        for delivery in Ledger.of(run.home).standing().values()
        if delivery.derivation
        for group, rows in delivery.derivation.charged_to(run.day)
    ]
    if not charges:
        return "Run the day again: its files have changed since."
    _, name, group, folder = max(charges, key=lambda charge: charge[0])
    return (
        f"Most are in {name}: {group.problem}. For example: {group.example!r}. They are kept in "
        f"{run.home.path(folder)}. After correcting the file, run `evenhand ingest --replace FILE`."
    )
