"""Exact searches under one item bias."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .queries import EncodedQueries
from .scoring import affinity
from .search import Found, Head, Search
from .top_k import top_k

SHARE_SCORED_TWICE = 0.03  # of the users, for whom the pruned search's head is too short
MARGIN = 1.001  # for rounding


class Exhaustive(Search):
    """Scores every item. No block may be larger than the one before it, whose memory it takes over."""

    def __init__(self, items: Tensor, bias: Tensor) -> None:
        self._items, self._bias = items, bias
        self._room: Tensor | None = None

    def width(self, queries: EncodedQueries, k: int) -> int:
        return len(self._items)

    def best(self, queries: EncodedQueries, k: int) -> Iterator[Found]:
        self._room = affinity(queries.vectors, self._items, self._room)
        self._room[queries.banned.owners(), queries.banned.items] = -torch.inf
        yield Found(*top_k(self._room.add_(self._bias), k))


class Pruned(Search):
    """Leaves out the items whose bias is too low for any affinity to lift them into a list.

    No affinity exceeds the product of the vectors' lengths. Where the biases are far apart, as under a prior that
    decays fast, that rules out most items. The cut is set so that it would have done for nearly all of a sample of
    users, whose lists are known.
    """

    def __init__(self, items: Tensor, bias: Tensor, sample: EncodedQueries, their_lists: Found) -> None:
        self._bias, self._longest = bias, items.norm(dim=1).amax()
        self._cut = self._least_bias(sample, their_lists.scores).quantile(SHARE_SCORED_TWICE, interpolation="lower")
        kept = (bias >= self._cut).nonzero()[:, 0]
        self.saves_work = 0 < len(kept) <= len(items) // 2
        self._head = Head(kept, items[kept] if self.saves_work else items[:0])

    def width(self, queries: EncodedQueries, k: int) -> int:
        return len(self._head)

    def best(self, queries: EncodedQueries, k: int) -> Iterator[Found]:
        items, scores = self._head.best(queries, self._bias, k)
        yield Found(items, scores, self._least_bias(queries, scores) >= self._cut)

    def _least_bias(self, queries: EncodedQueries, scores: Tensor) -> Tensor:
        """[U] below which no item can enter each list."""
        least: Tensor = scores[:, -1] - MARGIN * self._longest * queries.vectors.norm(dim=2).amax(dim=1)
        return least
