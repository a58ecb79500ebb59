"""Accuracy and exposure of lists, against held-out clicks. Imports no torch."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .ratios import Ratio
from .vocabulary import NONE, Vocabulary, positions

Indices = NDArray[np.int64]
SLICES = ("head", "torso", "tail", "cold")


@dataclass(frozen=True)
class Targets:
    """Held-out events: distinct pairs of user and item, in order of user. Every user has at least one."""

    users: Indices  # [N]
    items: Indices  # [N]; NONE, which no list can hit, for an item that the model does not know
    weights: NDArray[np.float64]  # [N] inverse popularity in the holdout

    @classmethod
    def of(cls, panel: pa.Table, vocabulary: Vocabulary) -> "Targets":
        targets = panel["targets"].combine_chunks()
        return cls(
            np.array(pc.list_parent_indices(targets), dtype=np.int64),
            positions(targets.flatten(), vocabulary.ids),
            np.array(pc.list_flatten(panel["weights"]), dtype=np.float64),
        )

    def events_of(self, users: slice) -> slice:
        return slice(*np.searchsorted(self.users, [users.start, users.stop]))

    def ranks(self, lists: Indices, first_user: int = 0) -> Indices:
        """The rank from 1, or 0 for a miss, of each event of the users whose lists [U, k] are given."""
        events = self.events_of(slice(first_user, first_user + len(lists)))
        items = self.items[events, None]
        found = (lists[self.users[events] - first_user] == items) & (items != NONE)
        return np.where(found.any(axis=1), found.argmax(axis=1) + 1, 0)

    def per_user(self, values: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.bincount(self.users, values.astype(np.float64)).astype(np.float64)


@dataclass(frozen=True)
class Hits:
    """The two hit rates that `clicks` evidence weighs."""

    logged: Ratio
    inverse_popularity: Ratio

    @classmethod
    def of(cls, ranks: Indices, targets: Targets) -> "Hits":
        hit = ranks > 0
        return cls(
            Ratio(targets.per_user(hit), targets.per_user(np.ones(len(hit)))),
            Ratio(targets.per_user(hit * targets.weights), targets.per_user(targets.weights)),
        )


def accuracy(ranks: Indices, targets: Targets, k: int) -> dict[str, float]:
    hits = Hits.of(ranks, targets)
    return {
        "logged_hit_rate": hits.logged.value,
        "inverse_popularity_hit_rate": hits.inverse_popularity.value,
        "hit_rate": float(np.mean(hits.logged.earned > 0)),
        "recall": float(np.mean(hits.logged.earned / hits.logged.possible)),
        "ndcg": float(np.mean(ndcg_by_user(ranks, targets, k))),
        "users": len(hits.logged.possible),
        "events": len(ranks),
        "effective_users": effective_size(hits.inverse_popularity.possible),
    }


def ndcg_by_user(ranks: Indices, targets: Targets, k: int) -> NDArray[np.float64]:
    discounts = np.concatenate([[0], 1 / np.log2(np.arange(2, k + 2))])
    ideal: NDArray[np.float64] = discounts.cumsum()[np.minimum(np.bincount(targets.users), k)]
    return targets.per_user(discounts[ranks]) / ideal


def auc_by_user(users: Indices, scores: NDArray[np.float32], clicked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each user with both, the chance that a click outscores an unclicked item. A tie counts half."""
    keys = users * len(scores) + np.unique(scores, return_inverse=True)[1]
    unclicked = np.sort(keys[~clicked])
    beaten = (np.searchsorted(unclicked, keys) + np.searchsorted(unclicked, keys, side="right")) / 2
    beaten -= np.searchsorted(unclicked, users * len(scores))
    pairs = np.bincount(users, clicked) * np.bincount(users, ~clicked)
    return np.asarray(np.bincount(users, beaten * clicked)[pairs > 0] / pairs[pairs > 0])


def effective_size(weights: NDArray[np.float64]) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def exposure(lists: Indices, eligible: NDArray[np.bool_], clicks: Indices) -> dict[str, float]:
    """How the lists [U, k] spread over the eligible items [M], whose training clicks are given [M]."""
    listed = lists[lists != NONE]
    if not len(listed):
        return {"distinct_items": 0, "coverage": 0.0}
    counts = np.bincount(listed, minlength=len(eligible))[eligible]
    lengths = (lists != NONE).sum(axis=1)
    popularity = np.where(lists != NONE, clicks[lists], 0).sum(axis=1)
    return {
        "distinct_items": int(np.count_nonzero(counts)),
        "coverage": float(np.mean(counts > 0)),
        "gini": gini(counts),
        "average_popularity": float(np.mean(popularity[lengths > 0] / lengths[lengths > 0])),
    }


def gini(counts: Indices) -> float:
    size = len(counts)
    return float((2 * np.arange(1, size + 1) - size - 1) @ np.sort(counts) / (size * counts.sum()))


def slice_of(targets: Targets, clicks: Indices) -> Indices:
    """[N] each event's place in SLICES, by its item's clicks [M] in training."""
    clicked = int(np.count_nonzero(clicks))
    place = np.empty(len(clicks), dtype=np.int64)
    place[np.argsort(-clicks, kind="stable")] = np.arange(len(clicks))
    target_place = np.where(targets.items == NONE, clicked, place[targets.items])
    return np.digitize(10 * target_place, [clicked, 4 * clicked, 10 * clicked])


def slices(ranks: Indices, targets: Targets, clicks: Indices) -> dict[str, float]:
    """Hits over events by the target's popularity in training. A slice with no events has no rate."""
    kinds = slice_of(targets, clicks)
    found: dict[str, float] = {}
    for kind, name in enumerate(SLICES):
        events = ranks[kinds == kind]
        found[f"{name}_events"] = len(events)
        if len(events):
            found[f"{name}_hit_rate"] = float(np.mean(events > 0))
    return found
