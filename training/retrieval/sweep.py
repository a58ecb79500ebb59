"""Exact searches under many item biases at once, for which the network scores each user only once.

Their scores are exactly the best, though a tie need not go to the lower id.
"""

from collections.abc import Iterator, Sequence
from math import isqrt

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.vocabulary import NONE
from .item_bias import ItemBias
from .queries import EncodedQueries
from .scoring import affinity, padded
from .search import Found, Search
from .top_k import top_k

MANY_ITEMS = 2**17
HEAD, DEPTH = 8, 2  # times the square root of the number of items
BAND = 64
HOPELESS = -1e30  # a bound that is finite, so that every band can be chosen


class Sweep(Search):
    """Holds the items' vectors in an order of its own. `columns` [M] gives each item's place there."""

    items: Tensor
    columns: Tensor
    _room: Tensor | None = None

    def width(self, queries: EncodedQueries, k: int) -> int:
        return len(self.items)

    def affinities(self, queries: EncodedQueries) -> Tensor:
        """[U, M], with -inf for banned items. No block may be larger than the one before it."""
        self._room = affinity(queries.vectors, self.items, self._room)
        self._room[queries.banned.owners(), self.columns[queries.banned.items]] = -torch.inf
        return self._room


def sweep_of(items: Tensor, choices: Sequence[ItemBias]) -> Sweep:
    return (Banded if len(items) >= MANY_ITEMS else Shortlisted)(items, choices)


class Shortlisted(Sweep):
    """Each choice reads the head, which has the highest biases under any of them, and the user's nearest other items.

    The last of those bounds all the rest, and only where that proves nothing are all items read.
    """

    def __init__(self, items: Tensor, choices: Sequence[ItemBias]) -> None:
        self.items, self.columns = items, torch.arange(len(items), device=items.device)
        self._bias = torch.stack([padded(bias.personal, items.device) for bias in choices])
        self._root = isqrt(len(items))
        self._head = top_k(self._bias, HEAD * self._root)[0].clamp_min(0).unique()
        # Added to a score, it leaves only the tail's items that can be offered.
        self._tail = torch.where(self._bias.amax(dim=0).isfinite(), 0, -torch.inf).index_fill(0, self._head, -torch.inf)
        self._head_bias, self._ceilings = self._bias[:, self._head], (self._bias + self._tail).amax(dim=1)

    def best(self, queries: EncodedQueries, k: int) -> Iterator[Found]:
        affinities = self.affinities(queries)
        near, nearness = top_k(affinities + self._tail, max(DEPTH * self._root, 2 * k))
        items = torch.cat([self._head.expand(len(near), -1), near], dim=1)
        short = torch.cat([affinities.index_select(1, self._head), nearness], dim=1)
        for bias, head_bias, ceiling in zip(self._bias, self._head_bias, self._ceilings, strict=True):
            scores = torch.cat([head_bias.expand(len(near), -1), bias.take(near)], dim=1).add_(short)
            places, values = top_k(scores, k)
            lists = items.gather(1, places.clamp_min(0)).masked_fill(places == NONE, NONE)
            doubtful = (values[:, -1] < nearness[:, -1] + ceiling).nonzero()[:, 0]
            lists[doubtful], values[doubtful] = top_k(affinities.index_select(0, doubtful).add_(bias), k)
            yield Found(lists, values)


class Banded(Sweep):
    """Items with like biases stand in bands. A band's best affinity plus its best bias bounds all its scores.

    Each choice then reads only the bands with the highest bounds, and more of them where that proves nothing.
    """

    def __init__(self, items: Tensor, choices: Sequence[ItemBias]) -> None:
        total = padded(np.asarray(sum(bias.personal for bias in choices)), items.device, BAND * BAND)
        self._order = total.argsort(stable=True)
        self.items, self.columns = items[self._order.clamp_max(len(items) - 1)], self._order.argsort()
        self._bias = [
            padded(choice.personal, items.device, BAND * BAND)[self._order].view(-1, BAND) for choice in choices
        ]
        self._ceilings = [bias.amax(dim=1).clamp_min(HOPELESS) for bias in self._bias]

    def best(self, queries: EncodedQueries, k: int) -> Iterator[Found]:
        affinities = self.affinities(queries)
        bands = affinities.view(len(affinities), -1, BAND)
        highest, everyone = bands.amax(dim=2).clamp_min(HOPELESS), torch.arange(len(bands), device=bands.device)
        for bias, ceilings in zip(self._bias, self._ceilings, strict=True):
            lists = Found(everyone.new_empty(len(bands), k), bands.new_empty(len(bands), k))
            rows, count = everyone, 2 * k
            while len(rows):
                chosen, bounds = top_k(highest.index_select(0, rows).add_(ceilings), count)
                scores = F.embedding(rows[:, None] * len(bias) + chosen, bands.flatten(0, 1))
                places, values = top_k(scores.add_(F.embedding(chosen, bias)).flatten(1), k)
                found = self._order[chosen.gather(1, places.clamp_min(0) // BAND) * BAND + places % BAND]
                lists.items[rows], lists.scores[rows] = found.masked_fill(places == NONE, NONE), values
                rows, count = rows[(values[:, -1] < bounds[:, -1]) & (count < len(bias))], 4 * count
            yield lists
