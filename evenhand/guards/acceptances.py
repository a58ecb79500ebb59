"""The failed checks that a person has accepted as real changes."""

from datetime import date, datetime

from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest, Stored


class Acceptance(Stored):
    day: date
    checks: list[str]
    at: datetime
    by: str
    reason: str


class Acceptances(Manifest):
    entries: list[Acceptance] = []  # oldest first

    @classmethod
    def of(cls, home: Home) -> "Acceptances":
        return cls.read(home.acceptances) or cls()

    def on(self, day: date) -> set[str]:
        return {name for entry in self.entries if entry.day == day for name in entry.checks}

    def latest(self, name: str, until: date) -> date:
        """The last day up to `until` on which a check was accepted. Days before it no longer say what is usual."""
        return max(
            (entry.day for entry in self.entries if name in entry.checks and entry.day <= until), default=date.min
        )
