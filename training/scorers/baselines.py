"""`co-visits` and `repeats`: what a team can write in a few lines, and what every model has to beat."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..data.vocabulary import Floats, Indices
from ..settings.presets import CO_VISITS, POPULAR, REPEATS
from .members import Signals
from .shortlist import Shortlist, Shortlisting

PRIOR = "prior"
TIE = 0.01  # how much co-visits count among a user's own items


class Baseline(Shortlisting):
    """The user's own items if `repeats` is a member, then their co-visits, and then the most popular.

    Their scores lie above 1, between 0 and 1, and below 0.
    """

    def _combined(self, signals: Signals) -> Iterator[Floats]:
        together = signals["co_visits"] / (1 + signals["co_visits"])
        scores = np.where(together > 0, together, signals[PRIOR])
        if (own := signals.get("repeats")) is not None:
            scores = np.where(own > 0, 1 + own + TIE * together, scores)
        yield scores

    def _contributions(self, shortlist: Shortlist, places: Indices) -> Mapping[str, Floats]:
        scores = np.take_along_axis(next(self._combined(shortlist.signals)), places, axis=1)
        tiers = {REPEATS: scores > 1, CO_VISITS: scores > 0, POPULAR: scores <= 0}
        return {name: tier.astype(np.float32) for name, tier in tiers.items()}
