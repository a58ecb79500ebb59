"""Numbers for a few items of each user, where a dense table of users by items would not fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..data.vocabulary import NONE, Floats, Indices

ITEM_BITS = 32
ITEM_MASK = 2**ITEM_BITS - 1


@dataclass(frozen=True)
class UserItems:
    users: int
    keys: Indices  # [N] sorted: a user's row, and the item in the low bits
    values: Floats  # [F, N], none below zero

    @classmethod
    def summed(
        cls, users: int, rows: Indices, items: NDArray[np.integer], weights: Sequence[NDArray[np.floating]]
    ) -> "UserItems":
        """Each of F kinds of `weights` [N], added up by row and item."""
        keys, places = np.unique(rows << ITEM_BITS | items, return_inverse=True)
        return cls(users, keys, np.array([np.bincount(places, own, len(keys)) for own in weights], np.float32))

    @cached_property
    def rows(self) -> Indices:
        return self.keys >> ITEM_BITS

    @cached_property
    def items(self) -> Indices:
        return np.asarray(self.keys & ITEM_MASK)

    def at(self, items: Indices) -> Floats:
        """[F, U, C] for items [U, C], with zeros where a user has no such item."""
        places = self._places(np.arange(self.users)[:, None], items)
        return np.concatenate([self.values, np.zeros((len(self.values), 1), np.float32)], axis=1).take(places, axis=1)

    def other_than(self, rows: Indices, items: Indices) -> NDArray[np.bool_]:
        """[N] which of its pairs are not among those given."""
        is_other = np.ones(len(self.keys) + 1, dtype=bool)
        is_other[self._places(rows, items)] = False
        return is_other[:-1]

    def highest(self, among: NDArray[np.bool_]) -> Floats:
        """[F, U] of the pairs of a mask [N]. It is zero for a user with none."""
        highest = np.zeros((len(self.values), self.users), np.float32)
        starts = np.searchsorted(self.rows, np.arange(self.users + 1))
        has_any = starts[1:] > starts[:-1]
        highest[:, has_any] = np.maximum.reduceat(self.values * among, starts[:-1][has_any], axis=1)
        return highest

    def best(self, scores: Floats, among: NDArray[np.bool_], depth: int) -> Indices:
        """[U, at most depth] in no order: the items with the highest scores [N], of the pairs of a mask [N]."""
        rows = self.rows[among]
        turns = np.arange(len(rows)) - np.searchsorted(rows, np.arange(self.users))[rows]
        # The bits of a float that is not negative sort as it does, and the item's settle a tie.
        table = np.full((self.users, turns.max(initial=0) + 1), NONE)
        table[rows, turns] = scores[among].view(np.int32).astype(np.int64) << ITEM_BITS | ITEM_MASK - self.items[among]
        if table.shape[1] > depth:
            table = np.partition(table, -depth, axis=1)[:, -depth:]
        return np.where(table == NONE, NONE, ITEM_MASK - (table & ITEM_MASK))

    def _places(self, rows: Indices, items: Indices) -> Indices:
        """Of pairs among the keys, or N."""
        wanted = rows << ITEM_BITS | items & ITEM_MASK
        places = np.searchsorted(self.keys, wanted)
        return np.where(np.append(self.keys, NONE)[places] == wanted, places, len(self.keys))
