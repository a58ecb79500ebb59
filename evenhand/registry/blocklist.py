"""The items that no published list may hold."""

from evenhand.storage.fingerprints import fingerprint
from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest


class Blocklist(Manifest):
    items: list[str] = []  # sorted

    @classmethod
    def of(cls, home: Home) -> "Blocklist":
        return cls.read(home.blocklist) or cls()

    @property
    def digest(self) -> str:
        return fingerprint(self.items) if self.items else ""
