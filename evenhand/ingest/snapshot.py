"""The one state of the log and the catalogue that all the steps of a day's run read."""

from collections.abc import Collection, Iterator
from datetime import date
from typing import Self

from pydantic import BaseModel

from evenhand.days import ONE_DAY
from evenhand.ingest.ledger import Ledger, Partition
from evenhand.storage.fingerprints import fingerprint
from evenhand.storage.manifests import Manifest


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
    history_from: date | None = None

    def of(self, ledger: Ledger) -> dict[date, Partition]:
        """Its days with events, in order."""
        return self._among(ledger, self.first, self.last)

    def earlier(self, ledger: Ledger) -> dict[date, Partition]:
        """Those before it, whose clicks count only as history."""
        return self._among(ledger, self.history_from or self.first, self.first - ONE_DAY)

    def _among(self, ledger: Ledger, first: date, last: date) -> dict[date, Partition]:
        return {day: ledger.days[day] for day in sorted(ledger.days.keys() - self.excluded) if first <= day <= last}


class Snapshot(BaseModel):
    window: Window
    timezone: str
    days: dict[date, Partition]
    earlier: dict[date, Partition] = {}
    unreadable_share: float  # of the run's own day
    catalogue: StoredCatalogue | None

    @property
    def all_days(self) -> dict[date, Partition]:
        return self.earlier | self.days

    def without(self, days: Collection[date]) -> Self:
        def kept(partitions: dict[date, Partition]) -> dict[date, Partition]:
            return {day: partition for day, partition in partitions.items() if day not in days}

        return self.model_copy(update={"days": kept(self.days), "earlier": kept(self.earlier)})

    def refers_to(self) -> Iterator[str | None]:
        """The folders that it needs kept."""
        yield self.catalogue.folder if self.catalogue else None
        yield from (partition.folder for partition in self.all_days.values())

    def is_behind(self, ledger: Ledger) -> bool:
        return _digests(self.window.earlier(ledger) | self.window.of(ledger)) != _digests(self.all_days)

    def content(self) -> str:
        """Changes with the events and the catalogue, and not with the files that they came in."""
        history = [_digests(self.earlier)] if self.earlier else []
        return fingerprint(_digests(self.days), self.timezone, self.catalogue and self.catalogue.digest, *history)


def _digests(days: dict[date, Partition]) -> dict[date, str]:
    return {day: partition.digest for day, partition in days.items()}
