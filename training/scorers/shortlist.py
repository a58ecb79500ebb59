"""A scorer that is made of members, and ranks only the items that one of them proposes."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch

from ..data.queries import Queries
from ..data.vocabulary import NONE, Floats, Indices
from ..retrieval.search import Block, Found
from ..settings.members import MEMBERS
from .members import Member, Opinion, Signals
from .popular import Personal, Popular
from .user_items import ITEM_BITS, ITEM_MASK

USERS_PER_BLOCK, PLACES_PER_BLOCK = 400, 80_000  # the second bounds the users of a block of long lists


@dataclass(frozen=True)
class Shortlist:
    items: Indices  # [U, C] in order, with NONE after each user's last
    by_member: Mapping[str, Signals]

    @classmethod
    def of(cls, items: Indices, opinions: Mapping[str, Opinion]) -> "Shortlist":
        return cls(items, {name: opinion.signals(items) for name, opinion in opinions.items()})

    @property
    def signals(self) -> Signals:
        return {name: signal for signals in self.by_member.values() for name, signal in signals.items()}


class Shortlisting(Personal):
    def __init__(self, members: Mapping[str, Member], fallback: Popular) -> None:
        super().__init__(fallback)
        self.members = members

    @abstractmethod
    def _combined(self, signals: Signals) -> Iterator[Floats]:
        """Scores [U, C] under each correction in turn."""

    @abstractmethod
    def _contributions(self, shortlist: Shortlist, places: Indices) -> Mapping[str, Floats]:
        """How much each member does for the items at the places [U, k] of the shortlist."""

    def shortlists(self, queries: Queries, k: int) -> Iterator[tuple[Indices, Shortlist]]:
        """With their users' rows, a block at a time. Every user must have a click."""
        for rows, block in queries.split(_block_size(k)):
            opinions = self._opinions(block, k)
            yield rows, Shortlist.of(_union([opinion.proposed for opinion in opinions.values()]), opinions)

    def _opinions(self, queries: Queries, k: int) -> dict[str, Opinion]:
        return {name: member.opinion(queries, k) for name, member in self.members.items()}

    def _blocks(self, queries: Queries, k: int, explain: bool) -> Iterator[Block]:
        for rows, shortlist in self.shortlists(queries, k):
            is_gap, users = shortlist.items == NONE, np.arange(len(rows))[:, None]
            for correction, combined in enumerate(self._combined(shortlist.signals)):
                scores = np.where(is_gap, np.float32(-np.inf), combined)
                places, reasons = _best_places(scores, k), None
                if explain:
                    shares = self._contributions(shortlist, places)
                    reasons = np.array([MEMBERS.index(name) for name in shares])[np.argmax(list(shares.values()), 0)]
                lists = (torch.from_numpy(part[users, places]) for part in (shortlist.items, scores))
                yield rows, correction, Found(next(lists), next(lists), reasons=reasons)

    def _scores(self, queries: Queries, items: Indices) -> Floats:
        blocks = queries.split(_block_size(items.shape[1]))
        shortlists = (Shortlist.of(items[rows], self._opinions(block, 1)) for rows, block in blocks)
        return np.concatenate([next(self._combined(shortlist.signals)) for shortlist in shortlists])


def _block_size(width: int) -> int:
    return min(USERS_PER_BLOCK, 1 + PLACES_PER_BLOCK // width)


def _union(proposals: list[Indices]) -> Indices:
    """Read as unsigned, NONE sorts last."""
    items = np.sort(np.concatenate(proposals, axis=1).view(np.uint64), axis=1).view(np.int64)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = NONE
    items.view(np.uint64).sort(axis=1)
    return np.ascontiguousarray(items[:, : max(1, (items != NONE).sum(axis=1).max())])


def _best_places(scores: Floats, k: int) -> Indices:
    """[U, at most k] best first, with ties going to the earlier place. One sort of whole numbers does both."""
    bits = (0 - scores).view(np.int32).astype(np.int64)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << ITEM_BITS | np.arange(scores.shape[1])
    return np.asarray(np.sort(keys, axis=1)[:, :k] & ITEM_MASK)
