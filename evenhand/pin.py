"""The one state of the log and the catalogue that all the steps of a day's run read."""

from datetime import date

from pydantic import BaseModel

from evenhand.ledger import Ledger, Partition
from evenhand.store import Manifest, fingerprint


class StoredCatalogue(Manifest):
    digest: str
    rules: str
    folder: str
    fields: list[str]
    has_start_dates: bool


class Window(BaseModel):
    first: date
    last: date
    excluded: list[date]

    def of(self, ledger: Ledger) -> dict[date, Partition]:
        """Its days with events, in order."""
        days = sorted(day for day in ledger.days if self.first <= day <= self.last and day not in self.excluded)
        return {day: ledger.days[day] for day in days}


class Pin(BaseModel):
    window: Window
    timezone: str
    days: dict[date, Partition]
    unreadable_share: float  # of the run's own day
    catalogue: StoredCatalogue | None

    def is_behind(self, ledger: Ledger) -> bool:
        return _digests(self.window.of(ledger)) != _digests(self.days)

    def content(self) -> str:
        """Changes with the events and the catalogue, and not with the files that they came in."""
        return fingerprint(_digests(self.days), self.timezone, self.catalogue and self.catalogue.digest)


def _digests(days: dict[date, Partition]) -> dict[date, str]:
    return {day: partition.digest for day, partition in days.items()}
