"""The members that a shortlist is drawn from. Each proposes some items, and has signals about any item.

A signal depends on the history and the item alone, so blocking or excluding one item never reorders the others.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..data.co_visits import CoVisits
from ..data.queries import Clicks, Queries
from ..data.vocabulary import Floats, Indices
from ..retrieval.queries import encoded
from .popular import Popular
from .scorer import Lists
from .towers import Towers
from .user_items import UserItems

Signals = dict[str, Floats]  # each [U, C], or [U, 1] if it is about the user

DEPTH, TOWERS_DEPTH = 100, 150  # how many items a member proposes, unless the list is longer
CO_VISITED_CLICKS, REPEATED_CLICKS = 50, 2000  # how many of a history's latest clicks are read


@dataclass(frozen=True)
class Opinion:
    proposed: Indices  # [U, any number], with NONE in the gaps
    signals: Callable[[Indices], Signals]  # of items [U, C]


class Member(ABC):
    @abstractmethod
    def opinion(self, queries: Queries, k: int) -> Opinion:
        """For lists of k. Every user has a click."""


@dataclass(frozen=True)
class TowersMember(Member):
    name: str  # of its one signal, which is the towers' score without the item's exposure
    towers: Towers  # under the bias that it proposes by
    exposure_free: Floats  # [M] added to an inner product

    def opinion(self, queries: Queries, k: int) -> Opinion:
        users, depth = encoded(self.towers.network, queries), min(max(TOWERS_DEPTH, k), self.towers.size)
        return Opinion(
            Lists.gathered(self.towers.search(users, depth), len(users), depth).items,
            lambda items: {self.name: self.towers.affinities(users, items) + self.exposure_free[items]},
        )


@dataclass(frozen=True)
class PopularMember(Member):
    popular: Popular
    priors: Mapping[str, Floats]  # its signals, each [M]

    def opinion(self, queries: Queries, k: int) -> Opinion:
        return Opinion(
            self.popular.best(queries, max(DEPTH, k)),
            lambda items: {name: prior.take(items) for name, prior in self.priors.items()},
        )


@dataclass(frozen=True)
class CoVisitsMember(Member):
    """Sums the neighbours of the history's items: of its last basket, its recent ones, or all that are read."""

    table: CoVisits
    is_offered: NDArray[np.bool_]  # [M]

    SUMS = ("last_near", "recent_near", "recent_far", "lasting_far")

    def opinion(self, queries: Queries, k: int) -> Opinion:
        clicks = queries.flat.latest(CO_VISITED_CLICKS)
        sources, places = self.table.around(clicks.items)
        last, recent, lasting = (weights[sources] for weights in self._weights(clicks))
        near, far = self.table.weights.take(places, axis=0).T
        terms = last * near, recent * near, recent * far, lasting * far
        sums = UserItems.summed(len(queries), clicks.rows[sources], self.table.neighbours[places], terms)
        highest = sums.highest(sums.other_than(queries.flat.rows, queries.flat.items))[:, :, None]

        def signals(items: Indices) -> Signals:
            values = sums.at(items)
            beside_best = np.log(np.minimum(values / (highest + 1e-9), 4) + 0.05)
            return (
                {"co_visits": values[1] + values[2]}
                | {f"log_{name}": own for name, own in zip(self.SUMS, np.log(values + 0.003), strict=True)}
                | {f"relative_{name}": own for name, own in zip(self.SUMS, beside_best, strict=True)}
            )

        is_allowed = self.is_offered[sums.items] & sums.other_than(*queries.flat_banned)
        return Opinion(sums.best(sums.values[1:].sum(axis=0), is_allowed, max(DEPTH, k)), signals)

    def source_of(self, queries: Queries, item: int) -> int | None:
        """The item of a single history that adds most to the given one's score."""
        clicks = queries.flat.latest(CO_VISITED_CLICKS)
        sources, places = self.table.around(clicks.items)
        _, recent, lasting = self._weights(clicks)
        worth = (recent + lasting)[sources] * self.table.weights[places].sum(axis=1)
        worth *= self.table.neighbours[places] == item
        return int(clicks.items[sources[worth.argmax()]]) if worth.any() else None

    @staticmethod
    def _weights(clicks: Clicks) -> list[Floats]:
        """Three for each click, which each add up to 1 for a user."""
        ago, size = clicks.baskets_ago, clicks.basket_sizes
        kinds = (ago == 0) / size, 0.6**ago / size, 0.95**ago / np.sqrt(size)
        return [(kind / np.bincount(clicks.rows, kind)[clicks.rows]).astype(np.float32) for kind in kinds]


@dataclass(frozen=True)
class RepeatsMember(Member):
    """Counts the user's own clicks on each item, forgetting them at several rates."""

    is_offered: NDArray[np.bool_]  # [M]

    SUMS = ("own_clicks", "own_latest", "own_recent", "own_by_basket")
    OF_THE_ITEM = ("is_repeat", *(f"log_{name}" for name in SUMS))  # the signals that are zero for any other item

    def opinion(self, queries: Queries, k: int) -> Opinion:
        clicks = queries.flat.latest(REPEATED_CLICKS)
        ago = clicks.baskets_ago
        # The first never falls to zero, so it also tells whether the user has had the item at all.
        terms = 0.95**ago + 0.01, np.ones(len(ago)), 0.5**ago, 0.8**ago, 0.9**ago / np.sqrt(clicks.basket_sizes)
        sums = UserItems.summed(len(queries), clicks.rows, clicks.items, terms)
        lengths = np.bincount(clicks.rows)
        sizes = np.log1p(np.array([lengths, ago[lengths.cumsum() - lengths] + 1], np.float32))[:, :, None]

        def signals(items: Indices) -> Signals:
            values = sums.at(items)
            return {
                "repeats": values[0],
                "is_repeat": np.sign(values[0]),
                **{f"log_{name}": own for name, own in zip(self.SUMS, np.log(values[1:] + 1), strict=True)},
                "log_history_clicks": sizes[0],
                "log_history_baskets": sizes[1],
            }

        is_allowed = self.is_offered[sums.items] & sums.other_than(*queries.flat_banned)
        return Opinion(sums.best(sums.values[0], is_allowed, max(DEPTH, k)), signals)
