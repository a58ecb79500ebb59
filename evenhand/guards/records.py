"""What is kept of each day's checks. It is what holds a broken day out of later windows and out of what is usual."""

from collections.abc import Mapping
from datetime import date

from evenhand.guards.acceptances import Acceptances
from evenhand.guards.day_rules import Content, is_on_content
from evenhand.ingest.ledger import Partition
from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest


class DayRecord(Manifest):
    digest: str  # of the day's events
    days_read: int  # how far back it was compared, which its `content` depends on
    content: dict[str, Content]
    catalogue_items: int | None
    failed: list[str]  # the names of checks, accepted or not
    usual_days: int  # that it was compared with
    had_run: bool = False  # of its own, so that a person has been told of any failure


class DayRecords:
    def __init__(self, home: Home, partitions: Mapping[date, Partition]) -> None:
        self._home, self._partitions, self.acceptances = home, partitions, Acceptances.of(home)
        self._read: dict[date, DayRecord | None] = {}

    def last(self, day: date) -> DayRecord | None:
        """Whether or not the day's events have changed since."""
        if day not in self._read:
            self._read[day] = DayRecord.read(self._home.screening(day))
        return self._read[day]

    def current(self, day: date) -> DayRecord | None:
        record = self.last(day)
        return record if record and record.digest == self._partitions[day].digest else None

    def keep(self, day: date, record: DayRecord) -> None:
        if record != self.last(day):
            record.write(self._home.screening(day))
        self._read[day] = record

    def failures(self, day: date) -> set[str]:
        """The checks that the day failed when it was last checked, and that nobody has accepted."""
        record = self.last(day)
        return set(record.failed) - self.acceptances.on(day) if record else set()

    def is_quarantined(self, day: date) -> bool:
        return any(map(is_on_content, self.failures(day)))
