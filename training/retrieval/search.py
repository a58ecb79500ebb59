"""What every way of finding users' best items has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..data.vocabulary import NONE, Indices
from .queries import EncodedQueries
from .scoring import affinity, block_size
from .top_k import top_k


@dataclass(frozen=True)
class Found:
    items: Tensor  # [U, k], best first; NONE fills a list that runs out of items
    scores: Tensor  # [U, k]
    is_final: Tensor | None = None  # [U], from a shortcut that leaves some users to a more thorough search
    reasons: Indices | None = None  # [U, k] the member that did most for each item, if that was asked


Block = tuple[Indices, int, Found]  # some users' rows in order, the place of a correction, and their lists under it


class Search(ABC):
    """One way to find the best items, under each of the item biases that it was made for."""

    @abstractmethod
    def width(self, queries: EncodedQueries, k: int) -> int:
        """How many scores it holds for a user at once, which bounds the number of users in a block."""

    @abstractmethod
    def best(self, queries: EncodedQueries, k: int) -> Iterator[Found]:
        """A block's lists, under each bias in turn."""

    def settle(self, queries: EncodedQueries, waiting: Tensor, k: int) -> Iterator[Block]:
        """Search for the users of the mask `waiting` [U], and clear it for those whose lists are final."""
        if not len(everyone := waiting.nonzero()[:, 0]):
            return
        for rows in everyone.split(block_size(self.width(queries, k), waiting.device)):
            for place, found in enumerate(self.best(queries.take(rows), k)):
                final = slice(None) if found.is_final is None else found.is_final
                waiting[rows[final]] = False
                yield rows[final].cpu().numpy(), place, Found(found.items[final], found.scores[final])


@dataclass(frozen=True)
class Head:
    """The items with the highest biases, which fill most lists. Several shortcuts score them in full."""

    items: Tensor  # [H] sorted
    vectors: Tensor  # [H, d]

    def __len__(self) -> int:
        return len(self.items)

    def best(self, queries: EncodedQueries, bias: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """Its best items and their scores [U, min(k, H)], given all items' bias [M]."""
        scores, banned = affinity(queries.vectors, self.vectors).add_(bias[self.items]), queries.banned
        columns = torch.searchsorted(self.items, banned.items).clamp_max(len(self) - 1)
        is_here = self.items[columns] == banned.items
        scores[banned.owners()[is_here], columns[is_here]] = -torch.inf
        columns, best = top_k(scores, k)
        return self.items[columns].masked_fill(columns == NONE, NONE), best
