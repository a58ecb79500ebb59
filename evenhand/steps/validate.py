"""Stop the run before training if its day is empty, damaged, incomplete or unlike the days before it."""

import logging
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame

from evenhand.days import today_in
from evenhand.guards.acceptances import Acceptances
from evenhand.guards.checks import Check
from evenhand.guards.day_messages import NEVER_REAL, StoppedDay
from evenhand.guards.day_rules import OWN
from evenhand.guards.screening import Screening
from evenhand.ingest.ledger import Ledger
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Ingestion, Validation
from evenhand.pipeline.run import Run
from evenhand.spark_jobs.deriving.content import commonest_items
from evenhand.spark_jobs.deriving.sequences import heavy_users
from evenhand.spark_jobs.reading.catalogue import require_overlap
from evenhand.spark_jobs.session import cached, session, write_sorted

log = logging.getLogger(__name__)


@dataclass
class Validate(Job):
    snapshot: Ingestion
    _content = ""  # the fingerprint of what later steps read

    @cached_property
    def external(self) -> list[tuple[date, list[str]]] | None:
        """What has been accepted of the days that the run reads."""
        entries = Acceptances.of(self.run.home).entries
        accepted = [(entry.day, [name for name in entry.checks if not name.startswith("list_")]) for entry in entries]
        return [(day, names) for day, names in accepted if names and day in self.snapshot.all_days] or None

    def execute(self) -> Validation:
        # Great Expectations takes seconds to import, which a run that is up to date should not pay.
        from evenhand.guards.measuring import Measurer
        from evenhand.guards.suites import Suites

        config, home, day = self.config, self.run.home, self.run.day
        suites, ledger = Suites(config.checks.expectations, self.path(Validation.suites)), Ledger.of(home)
        runs = (Run(config, other) for other in reversed(home.run_days()) if other < day)
        last_good = next((run.result(Ingestion) for run in runs if run.whole(Validation)), None)
        spark = session(config.execution.spark)
        measurer = Measurer(spark, home, self.snapshot, bool(config.impressions), suites, last_good)
        screening, checks = Screening(config, self.snapshot, ledger, measurer), self._basic_checks()
        if all(check.passed for check in checks if check.name in NEVER_REAL):
            checks += screening.run()
        usable = self.snapshot.without(quarantined := screening.quarantined())
        clicks = sum(partition.user_clicks for partition in usable.days.values())
        own = [check for check in checks if check.name.startswith(OWN)]
        checks = (
            suites.judge([*(check for check in checks if check not in own), Check.of("window_clicks", clicks, least=1)])
            + own
        )
        if failed := [
            check for check in checks if not check.passed and check.name not in screening.records.acceptances.on(day)
        ]:
            earlier = max(usable.days.keys() - {day}, default=None)
            stopped = StoppedDay(config, day, ledger, lambda day: commonest_items(measurer.events([day])), earlier)
            raise stopped.error(failed, screening.failing_since(failed[0].name), self.path(Validation.suites))
        for other in quarantined:
            log.warning(
                "%s is left out, as it has failed %s", other, ", ".join(sorted(screening.records.failures(other)))
            )
        events, limit = measurer.events(usable.days), config.max_clicks_per_user
        if measurer.items is not None:
            require_overlap(measurer.items, events)
        capped_users = _write_heavy_users(events, limit, self.path(Validation.heavy_users)) if clicks > limit else 0
        if (today := usable.days[day]).anonymous:
            log.info(
                "%d of the day's %d events have no user, and count for popularity only", today.anonymous, today.events
            )
        self._content = usable.content()
        return Validation(checks=checks, capped_users=capped_users, quarantined=quarantined)

    def identity(self) -> str:
        return self._content

    def _basic_checks(self) -> list[Check]:
        """Those that need no other day."""
        day, today = self.run.day, self.snapshot.days.get(self.run.day)
        return [
            Check.of("days_ahead", max(0, (day - today_in(self.config.timezone)).days), most=0),
            Check.of("unreadable_share", self.snapshot.unreadable_share, most=self.config.checks.max_unreadable_share),
            Check.of("events", today.events if today else 0, least=1),
        ]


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
