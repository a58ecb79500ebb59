"""The prior alone: as a scorer, and as what every other scorer gives a user with no known click."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..data.queries import Queries
from ..data.vocabulary import NONE, Floats, Indices
from ..retrieval.exact_search import ByPrior
from ..retrieval.search import Block
from ..settings.members import MEMBERS
from ..settings.presets import POPULAR
from .scorer import Scorer


class Popular(Scorer):
    def __init__(self, priors: Sequence[Floats], device: torch.device) -> None:
        """Each correction's log prior [M], with -inf for an item that must not be offered."""
        self.priors, self.size, self._device = priors, len(priors[0]), device
        self._search: ByPrior | None = None

    def blocks(self, queries: Queries, k: int, explain: bool = False) -> Iterator[Block]:
        if not len(queries):
            return
        k, everyone = min(k, self.size), torch.ones(len(queries), dtype=torch.bool, device=self._device)
        for rows, place, found in self.search(k + int(queries.banned.lengths.max())).settle(queries, everyone, k):
            yield rows, place, replace(found, reasons=np.full(found.items.shape, MEMBERS.index(POPULAR)))

    def scores(self, queries: Queries, items: Indices) -> Floats:
        return np.where(items == NONE, np.float32(-np.inf), self.priors[0][items])

    def search(self, depth: int) -> ByPrior:
        """It is kept for later requests, unless one needs more of the leading items."""
        search = self._search
        if search is None or search.depth < depth:
            priors = (torch.tensor(prior, device=self._device) for prior in self.priors)
            search = self._search = ByPrior(priors, 2 * depth)
        return search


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
        has_clicks = queries.clicks.lengths > 0
        for is_own, blocks in (~has_clicks, self.fallback.blocks), (has_clicks, self._blocks):
            if len(rows := is_own.nonzero()[:, 0]):
                places = rows.cpu().numpy()
                for own, correction, found in blocks(queries.take(rows), min(k, self.size), explain):
                    yield places[own], correction, found

    def scores(self, queries: Queries, items: Indices) -> Floats:
        scores, rows = self.fallback.scores(queries, items), queries.clicks.lengths.nonzero()[:, 0]
        if len(places := rows.cpu().numpy()):
            scores[places] = np.where(items[places] == NONE, -np.inf, self._scores(queries.take(rows), items[places]))
        return scores
