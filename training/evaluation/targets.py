"""Held-out clicks, and where lists rank them. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.vocabulary import NONE, Indices, Vocabulary, positions
from ..settings.evidence import LOGGED, TOPS, WEIGHTED
from .intervals import Ratio

Hits = Mapping[str, Ratio]  # each hit rate, by its name


@dataclass(frozen=True)
class Targets:
    """The events that each list is evaluated on, in order of list. A user has one list, or one for each click."""

    rows: Indices  # [N] each event's list. Every list has at least one
    items: Indices  # [N]; NONE, which no list can hit, for an item that the model does not know
    weights: Mapping[str, NDArray[np.float64]]  # [N] for each hit rate that any event counts in
    users: Indices  # [U] each list's user, numbered from 0

    @classmethod
    def of(cls, panel: pa.Table, vocabulary: Vocabulary) -> "Targets":
        targets = panel["targets"].combine_chunks()
        items = positions(targets.flatten(), vocabulary.ids)
        weights = {LOGGED: np.ones(len(items))}
        for kind in WEIGHTED.keys() & panel.column_names:
            if (values := np.array(pc.list_flatten(panel[kind]), dtype=np.float64)).any():
                weights[WEIGHTED[kind]] = values
        users = positions(panel["user_id"], pc.unique(panel["user_id"]))
        return cls(
            np.array(pc.list_parent_indices(targets), dtype=np.int64), items, dict(sorted(weights.items())), users
        )

    def events_of(self, rows: Indices) -> tuple[Indices, Indices]:
        """The events of the given lists, and for each event its list's place among them."""
        starts, ends = np.searchsorted(self.rows, rows), np.searchsorted(self.rows, rows, side="right")
        owners = np.repeat(np.arange(len(rows)), ends - starts)
        return starts[owners] + np.arange(len(owners)) - np.searchsorted(owners, owners), owners

    def ranks(self, lists: Indices, rows: Indices | None = None) -> Indices:
        """The rank from 1, or 0 for a miss, of each event of the lists [U, k]. They are all, or those of `rows`."""
        events, owners = (slice(None), self.rows) if rows is None else self.events_of(rows)
        items, ranks, size = self.items[events, None], np.zeros(len(owners), np.int64), 1 + 2**22 // lists.shape[1]
        for block in (slice(start, start + size) for start in range(0, len(owners), size)):
            found = (lists[owners[block]] == items[block]) & (items[block] != NONE)
            ranks[block] = np.where(found.any(axis=1), found.argmax(axis=1) + 1, 0)
        return ranks

    def by_row(self, values: NDArray[np.generic]) -> NDArray[np.float64]:
        """[U] sums of values [N]."""
        return np.bincount(self.rows, values.astype(np.float64)).astype(np.float64)

    def mean(self, values: NDArray[np.generic], counted: NDArray[np.generic] | None = None) -> Ratio:
        """The mean of a value of each list [U], weighted by `counted` [U], as sums by user."""
        weights = np.ones(len(values)) if counted is None else counted.astype(np.float64)
        sums = (np.bincount(self.users, part).astype(np.float64) for part in (values.astype(float) * weights, weights))
        return Ratio(*sums)

    def rate(self, hit: NDArray[np.bool_], weights: NDArray[np.generic]) -> Ratio:
        """The weighted share of the events that hit [N], as sums by user."""
        owners, weights = self.users[self.rows], weights.astype(np.float64)
        return Ratio(*(np.bincount(owners, part).astype(np.float64) for part in (hit * weights, weights)))

    def hits(self, ranks: Indices) -> Hits:
        tops = {name: self.rate((ranks > 0) & (ranks <= top), np.ones(len(ranks))) for name, top in TOPS.items()}
        return {name: self.rate(ranks > 0, weights) for name, weights in self.weights.items()} | tops
