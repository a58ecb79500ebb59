"""What every scorer offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..data.queries import Queries
from ..data.vocabulary import NONE, Floats, Indices
from ..retrieval.search import Block

if TYPE_CHECKING:
    from .towers import Towers


@dataclass(frozen=True)
class Lists:
    items: Indices  # [U, k], best first; NONE fills a list that runs out of items
    scores: Floats  # [U, k]
    reasons: NDArray[np.int8]  # [U, k] the place in MEMBERS of what did most for each item, if that was asked

    @classmethod
    def gathered(cls, blocks: Iterator[Block], users: int, k: int) -> "Lists":
        """Of blocks under a single correction."""
        shape = users, k
        lists = cls(np.full(shape, NONE), np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int8))
        for rows, _, found in blocks:
            where = rows, slice(found.items.shape[1])
            lists.items[where], lists.scores[where] = found.items.cpu().numpy(), found.scores.cpu().numpy()
            if found.reasons is not None:
                lists.reasons[where] = found.reasons
        return lists


def id_lists(ids: pa.Array, indices: Indices, scores: Floats) -> pa.Table:
    """`items` and `scores` as lists, from indices [U, k] into `ids` with NONE left out."""
    real = indices != NONE
    bounds = pa.array(np.concatenate([[0], np.cumsum(real.sum(axis=1))]), pa.int32())
    columns = {"items": ids.take(indices[real]), "scores": scores[real]}
    return pa.table({name: pa.ListArray.from_arrays(bounds, values) for name, values in columns.items()})


class Scorer(ABC):
    """Ranks a vocabulary's items for queries, under one popularity correction or under several at once."""

    size: int  # of the vocabulary

    @property
    def vectors(self) -> "Towers | None":
        """Its towers under a correction of their own, for whoever searches by inner product."""
        return None

    @property
    def searches(self) -> Mapping[str, "Towers"]:
        """The towers by which it searches the catalogue, and that an index would speed up."""
        return {}

    def lists(self, queries: Queries, k: int, explain: bool = False) -> Lists:
        """Under the only correction."""
        return Lists.gathered(self.blocks(queries, k, explain), len(queries), min(k, self.size))

    @abstractmethod
    def blocks(self, queries: Queries, k: int, explain: bool = False) -> Iterator[Block]:
        """Every user's list under every correction, each exactly once."""

    @abstractmethod
    def scores(self, queries: Queries, items: Indices) -> Floats:
        """Of given items [U, C], under the only correction, even if they are banned. NONE gets -inf."""
