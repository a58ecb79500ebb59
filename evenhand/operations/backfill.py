"""Run a range of days in order, doing only what each of them lacks."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from evenhand.config.settings import Config
from evenhand.errors import FAILED_RUN, UsageError
from evenhand.ingest.ledger import Ledger
from evenhand.pipeline.results import RunReport
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import is_up_to_date, run_day
from evenhand.reports.status import state_of

log = logging.getLogger(__name__)

Work = Literal["nothing", "skip", "data", "all"]


@dataclass(frozen=True)
class Planned:
    day: date
    state: str
    work: Work


@dataclass(frozen=True)
class Backfill:
    config: Config
    first: date
    last: date
    data_only: bool
    retrain: bool

    @property
    def days(self) -> list[date]:
        if self.last < self.first:
            raise UsageError(f"--from ({self.first}) is after --to ({self.last}).")
        return [self.first + timedelta(offset) for offset in range((self.last - self.first).days + 1)]

    def plan(self, day: date) -> Planned:
        run = Run(self.config, day)
        state = state_of(run, Ledger.of(run.home)) if day in run.home.run_days() else "new"
        if self.config.reason_to_skip(day):
            return Planned(day, state, "skip")
        if state == "expired" and not self.retrain:
            return Planned(day, state, "nothing")
        # Training is what a backfill costs, so a day that has had it gets it again only on request.
        trains = not self.data_only and (self.retrain or state == "failed" or not run.find(RunReport))
        if state not in ("stale", "failed") and is_up_to_date(run, data_only=not trains):
            return Planned(day, state, "nothing")
        return Planned(day, state, "all" if trains else "data")

    def carry_out(self) -> Iterator[tuple[Planned, str | None]]:
        """Each day with its error, if any. A failed day does not stop the next, but a wrong config does."""
        from evenhand.ingest.intake import ingest_files

        days = self.days
        ingest_files(self.config)
        for place, day in enumerate(days, start=1):
            planned, error = self.plan(day), None  # only now, as the daily run may have been here meanwhile
            if planned.work != "nothing":
                log.info("day %d of %d: %s", place, len(days), day)
                try:
                    run_day(Run(self.config, day), data_only=planned.work == "data")
                except FAILED_RUN as failure:
                    log.error("%s failed: %s", day, error := str(failure))
            yield planned, error
