"""Remove old runs and versions, and whatever no manifest names."""

import logging
import shutil
from dataclasses import dataclass
from datetime import date, timedelta

from evenhand.config.settings import Config
from evenhand.days import today_in
from evenhand.ingest.ledger import Ledger
from evenhand.operations.garbage import Garbage
from evenhand.pipeline.results import Evaluation, Ingestion, Validation
from evenhand.pipeline.run import Closure, Run
from evenhand.pipeline.runner import is_under_way
from evenhand.registry.champions import read_journal
from evenhand.registry.client import open_registry
from evenhand.registry.journal import Journal
from evenhand.registry.location import registry_exists
from evenhand.registry.versions import Version
from evenhand.reports.status import describe_run
from evenhand.storage.locks import exclusive_lock

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Expiry:
    runs: list[Run]
    versions: list[Version]
    events_before: date | None


def clean(config: Config, dry_run: bool = False) -> str:
    home = config.storage
    with exclusive_lock(home):
        expiry, ledger = _plan(config), Ledger.of(home)
        days = [day for day in ledger.days if day < (expiry.events_before or day)]
        if dry_run:
            garbage = Garbage.of(config, {run.day for run in expiry.runs}, expiry.versions)
        else:
            _expire(config, expiry, ledger)
            garbage = Garbage.of(config)
        size = garbage.size()
        if not dry_run:
            garbage.remove()
    return (
        f"{'Would remove' if dry_run else 'Removed'} {len(expiry.runs)} run(s), {len(expiry.versions)} version(s) and "
        f"{len(days)} day(s) of events, and {size / 1e6:,.1f} MB of derived or abandoned data."
    )


def _plan(config: Config) -> Expiry:
    """Ages count back from the newest run whose data passed its checks, so a stalled pipeline loses nothing."""
    rule, home = config.retention, config.storage
    runs = [run for run in (Run(config, day) for day in home.run_days()) if not run.closure]
    # A day that was rolled back, or that has not begun, may be far ahead of the real ones.
    doubtful, today = Journal.of(home).rolled_back_days(), today_in(config.timezone)
    newest = max(
        (run.day for run in runs if run.whole(Validation) and run.day not in doubtful and run.day <= today),
        default=None,
    )
    if newest is None:
        return Expiry([], [], None)
    first = newest - timedelta(rule.runs_days - 1)
    events_before = newest - timedelta(rule.events_days - 1) if rule.events_days else None

    def holds_old_events(run: Run) -> bool:
        snapshot = run.find(Ingestion)
        return bool(events_before and snapshot and any(day < events_before for day in snapshot.all_days))

    old = [run for run in runs if (run.day < first or holds_old_events(run)) and not is_under_way(run)]
    left = {run.day for run in runs} - {run.day for run in old}
    needed = _needed_versions(config)
    versions = Version.read_all(home.versions())
    # Of a version that stays, the copies for blocklists that have since changed need not.
    gone = [version for version in versions if version.day not in left or version.fingerprint != version.origin]
    return Expiry(old, [version for version in gone if version.fingerprint not in needed], events_before)


def _needed_versions(config: Config) -> set[str]:
    succession = read_journal(config.name, config.storage).succession()[-config.retention.rollbacks - 1 :]
    needed = {key for move in succession for key in (move.fingerprint, move.origin)}
    if not registry_exists(config.storage):
        return needed
    with open_registry(config.name, config.storage) as registry:
        return needed | set(registry.aliased())


def _expire(config: Config, expiry: Expiry, ledger: Ledger) -> None:
    home = config.storage
    for run in expiry.runs:
        summary = describe_run(run, ledger) | {"reason": None}  # a failure's message may quote the log
        run.close(Closure(state="expired", summary=summary))
        for lock in home.step_locks(run.day):
            lock.unlink()
    if expiry.versions:
        with open_registry(config.name, config.storage) as registry:
            for version in expiry.versions:
                registry.remove(version.fingerprint)
                home.candidates(version.fingerprint).unlink(missing_ok=True)
                home.version(version.fingerprint).unlink()
    for folder, day in home.all_checkpoints().items():
        if Run(config, day).closure or Run(config, day).whole(Evaluation):
            shutil.rmtree(folder)
    if expiry.events_before:
        from evenhand.operations.old_events import expire_events

        expire_events(config.log, home, config.execution.spark, expiry.events_before)
