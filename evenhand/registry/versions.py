"""What a home keeps about each registered version."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from pydantic import Field

from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest
from evenhand.training.settings.correction import Correction


class Version(Manifest):
    """What a registered version was made from. The registry knows it by `fingerprint`."""

    fingerprint: str
    origin: str  # the fingerprint of the run's own version, which this one may copy with another blocklist
    blocklist: str  # its digest
    parent: str | None = None  # the origin of the incumbent that it carries on
    day: date
    recipe: str
    correction: Correction = Field(alias="dial")
    vector_correction: Correction | None = None  # of a blend's towers, for its vectors
    weights: str
    sequences: str
    cold_day: date | None = None  # of the run in which its weights began from nothing
    standing: float = 1  # its hit rate as a share of the best recent champion's, by the gate's comparisons

    def refers_to(self, home: Home) -> Iterator[str | None]:
        """The folders that it needs kept."""
        candidates = StoredCandidates.read(home.candidates(self.fingerprint))
        yield from (self.weights, self.sequences, candidates.folder if candidates else None)


class StoredCandidates(Manifest):
    folder: str  # with the two files below


USERS_LISTS, FALLBACK_LIST = "users.parquet", "fallback.parquet"


def stored_candidates(home: Home, fingerprint: str) -> Path | None:
    """The folder of a version's lists, if they have been made."""
    stored = StoredCandidates.read(home.candidates(fingerprint))
    return home.path(stored.folder) if stored else None
