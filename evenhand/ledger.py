"""The record of every delivery, and of the day partitions derived from them."""

from datetime import date

from pydantic import BaseModel

from evenhand.home import Home
from evenhand.spark_jobs.settings import Section
from evenhand.store import Manifest


class SourceFile(BaseModel):
    stamp: str  # changes whenever the file may have, so that an unchanged one is not hashed again
    digests: list[str]  # of everything that came under this name, the latest last


class Unreadable(BaseModel):
    problem: str
    day: date | None  # None where the row's own time is lost
    rows: float
    example: str


class Derivation(BaseModel):
    """What a delivery's rows turned out to be."""

    rows: dict[date, int] = {}  # the readable ones
    unreadable: list[Unreadable] = []
    unreadable_folder: str | None = None
    left_out: int = 0  # by `where`

    def charged_to(self, day: date) -> list[tuple[Unreadable, float]]:
        """Unreadable rows with how many count against the day. Those with no time are spread like the readable."""
        share = self.rows[day] / sum(self.rows.values()) if day in self.rows else 0.0
        charges = [
            (group, group.rows * (share if group.day is None else group.day == day)) for group in self.unreadable
        ]
        return [(group, rows) for group, rows in charges if rows]


class Delivery(BaseModel):
    """One file's content, whatever names it came under."""

    name: str
    file: str | None  # its wanted columns as text, until all its events have expired
    columns: list[str]
    section: Section = "events"
    withdrawn: bool = False
    derivation: Derivation | None = None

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

    def unreadable_share(self, day: date) -> float:
        derivations = [delivery.derivation for delivery in self.standing().values() if delivery.derivation]
        unreadable = sum(rows for derivation in derivations for _, rows in derivation.charged_to(day))
        readable = sum(derivation.rows.get(day, 0) for derivation in derivations)
        return round(unreadable / (unreadable + readable), 9) if unreadable else 0.0

    def describe_coverage(self) -> str:
        if not self.days:
            left_out = sum(one.derivation.left_out for one in self.standing().values() if one.derivation)
            return "The log has no events at all" + (
                f": `where` leaves out all {left_out:,} rows." if left_out else "."
            )
        days = sorted(self.days)
        return f"The log covers {days[0]} to {days[-1]}, with events on {len(days)} of those days."
