"""Exact lists for one block of users after another.

No affinity exceeds the product of the vectors' lengths. Where the terms are far apart, as under a prior that decays
fast, most items therefore cannot enter a list, and need not be scored.
"""

from functools import cached_property

import torch
from torch import Tensor

from .head import Head
from .histories import Histories
from .scoring import affinity
from .top_k import top_k

SHARE_SCORED_TWICE = 0.03  # of the users, for whom the head is too short
MARGIN = 1.001  # for rounding


class ExactSearch:
    """Each search takes users [U, K, d], and gives items and scores [U, k] and [U] whether they are proven."""

    def __init__(self, items: Tensor, terms: Tensor) -> None:
        self._items, self._terms = items, terms
        self._room: Tensor | None = None
        self._last: tuple[Tensor, Tensor] | None = None
        self._cut = torch.tensor(-torch.inf)

    def among_all(self, users: Tensor, banned: Histories, k: int) -> tuple[Tensor, Tensor, Tensor]:
        """No block may be larger than the one before it."""
        self._room = affinity(users, self._items, self._room)
        self._room[banned.owners(), banned.items] = -torch.inf
        items, scores = top_k(self._room.add_(self._terms), k)
        self._last = users, scores
        return items, scores, scores.new_ones(len(users), dtype=torch.bool)

    def likely_head(self) -> Head | None:
        """One that would have proven nearly all of the last block's lists, unless it would save little."""
        assert self._last
        self._cut = self._least_terms(*self._last).quantile(SHARE_SCORED_TWICE, interpolation="lower")
        items = (self._terms >= self._cut).nonzero()[:, 0]
        return Head(items, self._items[items]) if 0 < len(items) <= len(self._items) // 2 else None

    def among(self, head: Head, users: Tensor, banned: Histories, k: int) -> tuple[Tensor, Tensor, Tensor]:
        items, scores = head.best(users, self._terms, banned, k)
        return items, scores, self._least_terms(users, scores) >= self._cut

    def _least_terms(self, users: Tensor, scores: Tensor) -> Tensor:
        """[U] below which no item can enter each list."""
        least: Tensor = scores[:, -1] - MARGIN * self._longest * users.norm(dim=2).amax(dim=1)
        return least

    @cached_property
    def _longest(self) -> Tensor:
        longest: Tensor = self._items.norm(dim=1).amax()
        return longest
