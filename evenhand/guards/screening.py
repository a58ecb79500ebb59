"""Check a window's days in order, each beside the good days before it, and keep a record of each verdict.

The record is what keeps a broken day out of later windows and out of what is usual. A day that has passed is not
checked again until its events change. One that has failed is checked again by every run that could use it.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import takewhile
from typing import TYPE_CHECKING

from evenhand.config.settings import Config
from evenhand.days import ONE_DAY, hours_until_end
from evenhand.guards.acceptances import Acceptances
from evenhand.guards.checks import Check
from evenhand.guards.day_rules import (
    ON_CATALOGUE,
    OWN,
    Content,
    DayFacts,
    completeness_checks,
    content_checks,
    gap_check,
    is_on_content,
)
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.snapshot import Snapshot
from evenhand.storage.manifests import Manifest

if TYPE_CHECKING:
    from evenhand.guards.measuring import Measurer

FEWEST_USUAL_DAYS = 3  # beside fewer, it may as well be they that are odd
WEEK = timedelta(days=7)


class DayRecord(Manifest):
    digest: str  # of the day's events
    days_read: int  # how far back its run looked, which its `content` depends on
    content: dict[str, Content]
    catalogue_items: int | None
    failed: list[str]  # the names of checks, accepted or not
    usual_days: int  # that it was compared with


class Screening:
    def __init__(self, config: Config, snapshot: Snapshot, ledger: Ledger, measurer: "Measurer") -> None:
        self._config, self._snapshot, self._measurer = config, snapshot, measurer
        self._home, self._rules, self._today = config.storage, config.checks, snapshot.window.last
        self.acceptances = Acceptances.of(self._home)
        earlier = {day: partition for day, partition in ledger.days.items() if day < snapshot.window.first}
        self._partitions = {
            day: partition
            for day, partition in sorted((earlier | snapshot.all_days).items())
            if day not in config.exclude_days
        }
        self._records: dict[date, DayRecord | None] = {}

    def run(self) -> list[Check]:
        """Screen the window's days, and return the checks of the last, which must have events."""
        pending = [day for day in self._snapshot.days if day == self._today or not self._is_settled(day)]
        sizes, checks = self._measurer.catalogue_items(pending), []
        while pending:
            left_out = self.quarantined()
            content = self._measurer.content(pending, self._snapshot.all_days.keys() - left_out)
            while pending and self.quarantined() == left_out:  # or else later days have been measured against it
                day = pending.pop(0)
                checks = self._screen(
                    replace(self._facts(day), content=content.get(day, {}), catalogue_items=sizes[day])
                )
        return checks

    def quarantined(self) -> list[date]:
        """The earlier days of the snapshot whose events must not be used."""
        return [day for day in self._snapshot.all_days if day != self._today and self._is_quarantined(day)]

    def failures(self, day: date) -> set[str]:
        """The checks that the day has failed, and that nobody has accepted."""
        record = self._record(day)
        return set(record.failed) - self.acceptances.on(day) if record else set()

    def failing_since(self, name: str) -> date:
        """The first of the days in a row, up to the last, that have failed a check."""
        days = (day for day in reversed(self._partitions) if day == self._today or not self._config.is_quiet(day))
        return min(takewhile(lambda day: name in self.failures(day), days), default=self._today)

    def _screen(self, facts: DayFacts) -> list[Check]:
        day, rules, before = facts.day, self._rules, self._record(facts.day)
        usable = [other for other in self._partitions if other < day and not self._is_quarantined(other)]
        reach = self._config.window_days
        has_no_neighbour = bool(usable) and (day - usable[-1]).days >= max(2, reach)
        last = usable[-1] if has_no_neighbour else day
        good = [self._facts(other) for other in usable if (last - other).days < reach and self._is_usual(other)]

        def usual(name: str) -> list[DayFacts]:
            return [other for other in good if other.day >= self.acceptances.latest(name, day - ONE_DAY)]

        if has_no_neighbour:
            checks = [gap_check(facts, good, rules)] if good else []
        else:
            checks = (
                []
                if self._config.is_quiet(day)
                else [*completeness_checks(facts, usual, rules, self._weekly_silence(day, good))]
            )
            checks += content_checks(facts, usual, rules)
        has_failed = bool(before and before.failed)
        if day == self._today or (before and any(name.startswith(OWN) for name in before.failed)):
            checks += self._measurer.own_checks(day)
        # A day that had no run of its own is not thrown out on so little.
        counts = day == self._today or has_failed or len(good) >= FEWEST_USUAL_DAYS
        record = self._records[day] = DayRecord(
            digest=self._partitions[day].digest,
            days_read=self._config.days_read,
            content=dict(facts.content) if usable else {},  # on the log's first day, everything is new
            catalogue_items=facts.catalogue_items,
            failed=[check.name for check in checks if counts and not check.passed],
            usual_days=len(good),
        )
        if record != before:
            record.write(self._home.screening(day))
        return checks

    def _weekly_silence(self, day: date, good: Sequence[DayFacts]) -> float:
        """A shop that closes early on Saturdays did so a week ago, and has had a whole day since."""
        is_between_good_days = day - WEEK in self._partitions and any(other.day > day - WEEK for other in good)
        return self._facts(day - WEEK).silent_hours if is_between_good_days else 0

    def _is_settled(self, day: date) -> bool:
        record = self._record(day)
        return record is not None and record.days_read == self._config.days_read and not self.failures(day)

    def _is_quarantined(self, day: date) -> bool:
        return any(map(is_on_content, self.failures(day)))

    def _is_usual(self, day: date) -> bool:
        record, failures = self._record(day), self.failures(day)
        is_in_doubt = record and record.usual_days < FEWEST_USUAL_DAYS and not failures & ON_CATALOGUE
        return not self._config.is_quiet(day) and (not failures or bool(is_in_doubt))

    def _facts(self, day: date) -> DayFacts:
        partition, record = self._partitions[day], self._record(day)
        return DayFacts(
            day,
            partition.events,
            hours_until_end(day, partition.last_time, self._snapshot.timezone),
            partition.clicks if self._config.impressions else None,
            record.content if record and record.days_read == self._config.days_read else {},
            record.catalogue_items if record else None,
        )

    def _record(self, day: date) -> DayRecord | None:
        """Unless the day's events have changed since."""
        if day not in self._records:
            record = DayRecord.read(self._home.screening(day))
            self._records[day] = record if record and record.digest == self._partitions[day].digest else None
        return self._records[day]
