"""Check a window's days in order, each beside the good days before it.

A day that has passed is not checked again until its events change. One that has failed is checked again by every run
that could use it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import count, islice, pairwise, takewhile
from typing import TYPE_CHECKING

from evenhand.config.settings import Config
from evenhand.days import ONE_DAY, hours_until_end
from evenhand.guards.checks import Check
from evenhand.guards.day_rules import (
    ON_CATALOGUE,
    OWN,
    Content,
    DayFacts,
    completeness_checks,
    content_checks,
    gap_check,
)
from evenhand.guards.records import DayRecord, DayRecords
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.snapshot import Snapshot

if TYPE_CHECKING:
    from evenhand.guards.measuring import Measurer

FEWEST_USUAL_DAYS = 3  # beside fewer, it may as well be they that are odd
WEEK = timedelta(days=7)


class Screening:
    def __init__(self, config: Config, snapshot: Snapshot, ledger: Ledger, measurer: "Measurer") -> None:
        self._config, self._snapshot, self._measurer = config, snapshot, measurer
        self._rules, self._today = config.checks, snapshot.window.last
        self._expired_before = ledger.expired_before or date.min
        # However short the window is, a day is judged by at least a week.
        self._reach, self._days_read = max(config.window_days, WEEK.days), max(config.days_read, WEEK.days)
        earlier = {day: partition for day, partition in ledger.days.items() if day < snapshot.window.first}
        self._partitions = {
            day: partition
            for day, partition in sorted((earlier | snapshot.all_days).items())
            if day not in config.exclude_days
        }
        self.records = DayRecords(config.storage, self._partitions)

    def run(self) -> list[Check]:
        """Screen the days, and return the checks of the last, which must have events."""
        pending = list(filter(self._is_pending, self._partitions))
        sizes, checks = self._catalogue_sizes(pending), []
        while pending:
            trusted = self._trusted()
            earlier = {day: self._partitions[day] for day in trusted}
            since = {day: self._first_read(day) for day in pending}
            content = self._measurer.content({day: self._partitions[day] for day in pending}, earlier, since)
            while pending and self._trusted() == trusted:  # or else later days have been measured against other ones
                day = pending.pop(0)
                checks = self._screen(
                    replace(self._facts(day), content=self._content(day, content), catalogue_items=sizes[day])
                )
        return checks

    def quarantined(self) -> list[date]:
        """The earlier days of the snapshot whose events must not be used."""
        return [day for day in self._snapshot.all_days if day != self._today and self.records.is_quarantined(day)]

    def failing_since(self, name: str) -> date:
        """The first of the recent days in a row, up to the last, that have failed a check."""
        recent = (day for day in reversed(self._partitions) if (self._today - day).days < self._reach)
        days = (day for day in recent if day == self._today or not self._config.is_quiet(day))
        return min(takewhile(lambda day: name in self.records.failures(day), days), default=self._today)

    def _screen(self, facts: DayFacts) -> list[Check]:
        day, rules, before = facts.day, self._rules, self.records.last(facts.day)
        stretch = self._stretch_before(day)
        good = [self._facts(other) for other in [*filter(self._is_usual, stretch)][-self._reach :]]
        is_alone = not stretch or (day - stretch[-1]).days >= self._reach

        def usual(name: str) -> list[DayFacts]:
            return [other for other in good if other.day >= self.records.acceptances.latest(name, day - ONE_DAY)]

        checks = []
        if is_alone:
            facts = replace(facts, content={})  # everything is new
            checks += [gap_check(facts, good, rules)] if good else []
        elif not self._config.is_quiet(day):
            checks += completeness_checks(facts, good, rules, lambda name: [usual(name), self._habit(day, name, good)])
        checks += content_checks(facts, usual, rules)
        failed_before = before.failed if before else []
        if day == self._today or any(name.startswith(OWN) for name in failed_before):
            checks += self._measurer.own_checks(self._partitions[day], is_today=day == self._today)
        # A day that had no run of its own is not thrown out on so little.
        had_run = day == self._today or bool(before and before.had_run)
        counts = had_run or len(good) >= FEWEST_USUAL_DAYS
        record = DayRecord(
            digest=self._partitions[day].digest,
            days_read=self._days_read,
            content=dict(facts.content),
            catalogue_items=facts.catalogue_items,
            failed=[check.name for check in checks if counts and not check.passed],
            usual_days=len(good),
            had_run=had_run,
        )
        self.records.keep(day, record)
        return checks

    def _stretch_before(self, day: date) -> list[date]:
        """The earlier days with events, back to the last long gap. Days that stood alone bridge none."""
        days = [other for other in self._partitions if other < day]
        days = [other for other in days if "volume_after_gap" not in self.records.failures(other)]
        first = max((later for last, later in pairwise(days) if (later - last).days >= self._reach), default=date.min)
        return [other for other in days if other >= first]

    def _habit(self, day: date, name: str, good: Sequence[DayFacts]) -> list[DayFacts]:
        """A shop that closes early on Saturdays did so a week ago, stopped no run, and has had a good day since."""
        last_week = day - WEEK
        if last_week not in self._partitions or not any(other.day > last_week for other in good):
            return []
        record = self.records.last(last_week)
        return (
            [] if record and record.had_run and name in self.records.failures(last_week) else [self._facts(last_week)]
        )

    def _first_read(self, day: date) -> date:
        """Days that are left out do not count, so that a sound day is recognised after a fault of any length."""
        earlier = (day - timedelta(back) for back in count(1))
        kept = (other for other in earlier if not (other in self._partitions and self.records.is_quarantined(other)))
        return next(islice(kept, self._days_read - 2, None))

    def _content(self, day: date, measured: Mapping[date, Mapping[str, Content]]) -> Mapping[str, Content]:
        """An earlier day cannot be measured again once the days before it have expired."""
        if day == self._today or self._first_read(day) >= self._expired_before:
            return measured.get(day, {})
        return before.content if (before := self.records.last(day)) else {}

    def _catalogue_sizes(self, days: Sequence[date]) -> dict[date, int | None]:
        """A day keeps the size that it passed with, or today's catalogue would only be compared with itself."""
        sizes = self._measurer.catalogue_items(days)
        for day in (day for day in days if day != self._today):
            if (before := self.records.last(day)) and not self.records.failures(day) & ON_CATALOGUE:
                sizes[day] = before.catalogue_items
        return sizes

    def _trusted(self) -> list[date]:
        return [day for day in self._partitions if day < self._today and not self.records.is_quarantined(day)]

    def _is_pending(self, day: date) -> bool:
        if (self._today - day).days >= self._reach:  # and only of use for histories
            is_left_out = day in self._snapshot.all_days and self.records.is_quarantined(day)
            return is_left_out and self.records.current(day) is None
        record = self.records.current(day)
        return (
            day == self._today or not record or record.days_read != self._days_read or bool(self.records.failures(day))
        )

    def _is_usual(self, day: date) -> bool:
        record, failures = self.records.last(day), self.records.failures(day)
        is_in_doubt = record and record.usual_days < FEWEST_USUAL_DAYS and not failures & ON_CATALOGUE
        is_good = not failures or (bool(is_in_doubt) and not self.records.is_quarantined(day))
        return is_good and not self._config.is_quiet(day)

    def _facts(self, day: date) -> DayFacts:
        partition, record = self._partitions[day], self.records.last(day)
        return DayFacts(
            day,
            partition.events,
            hours_until_end(day, partition.last_time, self._snapshot.timezone),
            partition.clicks if self._config.impressions else None,
            record.content if record and record.days_read == self._days_read else {},
            record.catalogue_items if record else None,
        )
