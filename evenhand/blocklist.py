"""The items that no published list may hold."""

from evenhand.home import Home
from evenhand.store import Manifest, fingerprint


class Blocklist(Manifest):
    items: list[str] = []  # sorted

    @classmethod
    def of(cls, home: Home) -> "Blocklist":
        return cls.read(home.blocklist) or cls()

    @property
    def digest(self) -> str:
        return fingerprint(self.items) if self.items else ""
