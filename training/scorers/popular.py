"""The prior alone: as a scorer, and as what every other scorer gives a user with no known click."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ..data.queries import Queries
from ..data.vocabulary import NONE, Floats, Indices
from ..retrieval.search import Block, Found
from ..retrieval.top_k import top_k
from ..settings.members import MEMBERS
from ..settings.presets import POPULAR
from .scorer import Scorer

PLACES_PER_BLOCK = 2**22


class Popular(Scorer):
    """Reads only as many of the leading items as any user could need."""

    def __init__(self, priors: Sequence[Floats]) -> None:
        """Each correction's log prior [M], with -inf for an item that must not be offered."""
        self.priors, self.size = priors, len(priors[0])
        self._leading: list[tuple[Indices, Indices]] = []  # under each prior: the items, and the order that sorts them

    def blocks(self, queries: Queries, k: int, explain: bool = False) -> Iterator[Block]:
        for rows, block in queries.split(1 + PLACES_PER_BLOCK // k):
            for place, prior in enumerate(self.priors):
                items = self.best(block, k, place)
                scores = np.where(items == NONE, np.float32(-np.inf), prior[items])
                reasons = np.full(items.shape, MEMBERS.index(POPULAR)) if explain else None
                yield rows, place, Found(torch.from_numpy(items), torch.from_numpy(scores), reasons=reasons)

    def best(self, queries: Queries, k: int, correction: int = 0) -> Indices:
        """[U, min(k, M)]. Each place moves down the leading items by the number of banned ones that are ahead of it."""
        (rows, banned), k, stride = queries.flat_banned, min(k, self.size), self.size + 1
        leading, order = self._at_least(min(self.size, k + int(np.bincount(rows).max(initial=0))))[correction]
        ranks = order[np.minimum(np.searchsorted(leading, banned, sorter=order), len(order) - 1)]
        keys, starts = np.unique((rows * stride + ranks)[leading[ranks] == banned]), np.arange(len(queries)) * stride
        firsts = np.searchsorted(keys, starts)
        allowed_ahead = keys - (np.arange(len(keys)) - firsts[keys // stride])
        places = (
            np.arange(k) + np.searchsorted(allowed_ahead, starts[:, None] + np.arange(k), "right") - firsts[:, None]
        )
        return np.append(leading, NONE)[np.minimum(places, len(leading))]

    def scores(self, queries: Queries, items: Indices) -> Floats:
        return np.where(items == NONE, np.float32(-np.inf), self.priors[0][items])

    def _at_least(self, depth: int) -> list[tuple[Indices, Indices]]:
        """They are kept for later requests, unless one needs more."""
        leading = self._leading
        if not leading or len(leading[0][0]) < depth:
            tops = (top_k(torch.tensor(prior)[None], 2 * depth)[0][0].numpy() for prior in self.priors)
            leading = self._leading = [(items, items.argsort()) for items in tops]
        return leading


class Personal(Scorer):
    """Reads histories, and leaves the users who have no known click to a fallback."""

    def __init__(self, fallback: Popular) -> None:
        self.fallback, self.size = fallback, fallback.size

    @abstractmethod
    def _blocks(self, queries: Queries, k: int, explain: bool) -> Iterator[Block]:
        """For one or more users, who each have a click."""

    @abstractmethod
    def _scores(self, queries: Queries, items: Indices) -> Floats:
        """Likewise."""

    def blocks(self, queries: Queries, k: int, explain: bool = False) -> Iterator[Block]:
        has_clicks = queries.has_clicks
        for is_own, blocks in (~has_clicks, self.fallback.blocks), (has_clicks, self._blocks):
            if len(rows := np.flatnonzero(is_own)):
                for own, correction, found in blocks(queries.take(rows), min(k, self.size), explain):
                    yield rows[own], correction, found

    def scores(self, queries: Queries, items: Indices) -> Floats:
        scores = self.fallback.scores(queries, items)
        if len(rows := np.flatnonzero(queries.has_clicks)):
            scores[rows] = np.where(items[rows] == NONE, -np.inf, self._scores(queries.take(rows), items[rows]))
        return scores
