"""The record of every delivery, and of the day partitions derived from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from pydantic import BaseModel

from evenhand.spark_jobs.settings import Section
from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest

if TYPE_CHECKING:
    from evenhand.spark_jobs.reading.forgetting import UserFilter

WITHHELD = "[the text named a forgotten user]"


class SourceFile(BaseModel):
    stamp: str  # changes whenever the file may have, so that an unchanged one is not hashed again
    digests: list[str]  # of everything that came under this name, the latest last


class Unreadable(BaseModel):
    problem: str
    day: date | None  # None where the row's own time is lost
    rows: float
    example: str


class RowCounts(BaseModel):
    """How many of a file's rows were readable, unreadable or left out."""

    rows: dict[date, int] = {}  # the readable ones
    unreadable: list[Unreadable] = []
    unreadable_folder: str | None = None
    left_out: int = 0  # by `where`

    def withhold(self, users: "UserFilter") -> None:
        """The examples that name one of the users."""
        for group in self.unreadable:
            group.example = WITHHELD if users.is_named_in(group.example) else group.example

    def charged_to(self, day: date | None) -> list[tuple[Unreadable, float]]:
        """Unreadable rows, with how many count against a day or all days. Those with no time are spread evenly."""
        if day is None:
            return [(group, group.rows) for group in self.unreadable]
        share = self.rows[day] / sum(self.rows.values()) if day in self.rows else 0.0
        charges = [
            (group, group.rows * (share if group.day is None else group.day == day)) for group in self.unreadable
        ]
        return [(group, rows) for group, rows in charges if rows]


@dataclass(frozen=True)
class UnreadableShare:
    share: float
    # Where most of those rows are, if there are any.
    file: str = ""
    commonest: Unreadable | None = None
    folder: str | None = None

    @classmethod
    def of(cls, files: Sequence[tuple[str, RowCounts]], day: date | None = None) -> "UnreadableShare":
        """Among the rows of the named files, for one day or for all."""
        charges = [(rows, name, group, counts) for name, counts in files for group, rows in counts.charged_to(day)]
        if not charges:
            return cls(0.0)
        unreadable = sum(charge[0] for charge in charges)
        readable = sum(counts.rows.get(day, 0) if day else sum(counts.rows.values()) for _, counts in files)
        _, name, group, counts = max(charges, key=lambda charge: charge[0])
        return cls(round(unreadable / (unreadable + readable), 9), name, group, counts.unreadable_folder)


class Delivery(BaseModel):
    """One file's content, whatever names it came under."""

    name: str
    file: str | None  # its wanted columns as text, until all its events have expired
    columns: list[str]
    section: Section = "events"
    withdrawn: bool = False
    derivation: RowCounts | None = None

    @property
    def days(self) -> dict[date, int]:
        return self.derivation.rows if self.derivation else {}

    def describe(self) -> str:
        span = f" from {min(self.days)} to {max(self.days)}" if self.days else ""
        return f"{sum(self.days.values()):,} row(s){span}"


class Partition(BaseModel):
    """One day's distinct events."""

    folder: str
    digest: str
    events: int
    clicks: int
    anonymous: int
    user_clicks: int
    last_time: int


class Ledger(Manifest):
    files: dict[str, SourceFile] = {}
    deliveries: dict[str, Delivery] = {}  # by content digest
    reading: str = ""  # the fingerprint of the rules that `days` were derived by
    days: dict[date, Partition] = {}
    recount: list[date] = []  # days that have lost rows to `forget`
    expired_before: date | None = None

    @classmethod
    def of(cls, home: Home) -> "Ledger":
        return cls.read(home.ledger) or cls()

    def standing(self) -> dict[str, Delivery]:
        return {digest: delivery for digest, delivery in self.deliveries.items() if not delivery.withdrawn}

    def unreadable_on(self, day: date) -> UnreadableShare:
        deliveries = self.standing().values()
        return UnreadableShare.of([(file.name, file.derivation) for file in deliveries if file.derivation], day)

    def refers_to(self) -> Iterator[str | None]:
        """The files and folders that it needs kept."""
        yield from (partition.folder for partition in self.days.values())
        for delivery in self.deliveries.values():
            yield from (delivery.file, delivery.derivation.unreadable_folder if delivery.derivation else None)

    def describe_coverage(self) -> str:
        if not self.days:
            left_out = sum(delivery.derivation.left_out for delivery in self.standing().values() if delivery.derivation)
            return "The log has no events at all" + (
                f": `where` leaves out all {left_out:,} rows." if left_out else "."
            )
        days = sorted(self.days)
        return f"The log covers {days[0]} to {days[-1]}, with events on {len(days)} of those days."
