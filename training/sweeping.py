"""The lists under many choices of item terms, for which the network scores each user once."""

from collections.abc import Iterator, Sequence
from math import isqrt

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from .histories import Histories
from .item_terms import ItemTerms
from .model import Model
from .retrieval import Ranker
from .scoring import affinity, block_size, item_vectors, padded, user_vectors
from .top_k import top_k
from .vocabulary import NONE

MANY_ITEMS = 2**17
HEAD, DEPTH = 8, 2  # times the square root of the number of items
BAND = 64
HOPELESS = -1e30  # a bound that is finite, so that every band can be chosen


def sweep(
    model: Model, histories: pa.Array, user_ids: pa.Array, choices: Sequence[ItemTerms], k: int, exclude_seen: bool
) -> Iterator[tuple[slice, int, NDArray[np.int64]]]:
    """For each block of users and each choice's place, the lists [U, k].

    Their scores are exactly the best, though a tie need not go to the lower id.
    """
    if model.network is None or len(choices) == 1:
        for place, terms in enumerate(choices):
            yield slice(0, len(histories)), place, Ranker(model, terms, exclude_seen).rank(histories, k, user_ids).items
        return
    known, k = Histories.of(histories, model.vocabulary, model.device, user_ids), min(k, len(model.vocabulary))
    kind = _Banded if len(model.vocabulary) >= MANY_ITEMS else _Shortlisted
    layout, scores = kind(item_vectors(model.network), choices), None
    fallbacks = [top_k(padded(terms.prior, model.device)[None], k)[0] for terms in choices]
    for rows in torch.arange(len(known), device=model.device).split(block_size(len(layout.items), model.device)):
        block = known.take(rows)
        scores = affinity(user_vectors(model.network, block), layout.items, scores)
        if exclude_seen:
            scores[block.owners(), layout.columns[block.items]] = -torch.inf
        for place, lists in enumerate(layout.best(scores, k)):
            lists[block.lengths == 0] = fallbacks[place]
            yield slice(int(rows[0]), int(rows[-1]) + 1), place, lists.cpu().numpy()


class _Shortlisted:
    """Each choice reads the head, which has the highest terms under any of them, and the user's nearest other items.

    The last of those bounds all the rest, and only where that proves nothing are all items read.
    """

    def __init__(self, items: Tensor, choices: Sequence[ItemTerms]) -> None:
        self.items, self.columns = items, torch.arange(len(items), device=items.device)
        self._terms = torch.stack([padded(terms.personal, items.device) for terms in choices])
        self._root = isqrt(len(items))
        self._head = top_k(self._terms, HEAD * self._root)[0].clamp_min(0).unique()
        # Added to a score, it leaves only the tail's items that can be offered.
        self._tail = torch.where(self._terms.amax(dim=0).isfinite(), 0, -torch.inf).index_fill(
            0, self._head, -torch.inf
        )
        self._head_terms, self._ceilings = self._terms[:, self._head], (self._terms + self._tail).amax(dim=1)

    def best(self, affinities: Tensor, k: int) -> Iterator[Tensor]:
        near, nearness = top_k(affinities + self._tail, max(DEPTH * self._root, 2 * k))
        items = torch.cat([self._head.expand(len(near), -1), near], dim=1)
        short = torch.cat([affinities.index_select(1, self._head), nearness], dim=1)
        for terms, head_terms, ceiling in zip(self._terms, self._head_terms, self._ceilings, strict=True):
            scores = torch.cat([head_terms.expand(len(near), -1), terms.take(near)], dim=1).add_(short)
            places, values = top_k(scores, k)
            lists = items.gather(1, places.clamp_min(0)).masked_fill(places == NONE, NONE)
            doubtful = (values[:, -1] < nearness[:, -1] + ceiling).nonzero()[:, 0]
            lists[doubtful] = top_k(affinities.index_select(0, doubtful).add_(terms), k)[0]
            yield lists


class _Banded:
    """Items with like terms stand in bands. A band's best affinity plus its best term bounds all its scores.

    Each choice then reads only the bands with the highest bounds, and more of them where that proves nothing.
    """

    def __init__(self, items: Tensor, choices: Sequence[ItemTerms]) -> None:
        total = padded(np.asarray(sum(terms.personal for terms in choices)), items.device, BAND * BAND)
        self._order = total.argsort(stable=True)
        self.items, self.columns = items[self._order.clamp_max(len(items) - 1)], self._order.argsort()
        self._terms = [padded(one.personal, items.device, BAND * BAND)[self._order].view(-1, BAND) for one in choices]
        self._ceilings = [terms.amax(dim=1).clamp_min(HOPELESS) for terms in self._terms]

    def best(self, affinities: Tensor, k: int) -> Iterator[Tensor]:
        bands = affinities.view(len(affinities), -1, BAND)
        highest, everyone = bands.amax(dim=2).clamp_min(HOPELESS), torch.arange(len(bands), device=bands.device)
        for terms, ceilings in zip(self._terms, self._ceilings, strict=True):
            lists, rows, count = everyone.new_empty(len(bands), k), everyone, 2 * k
            while len(rows):
                chosen, bounds = top_k(highest.index_select(0, rows).add_(ceilings), count)
                scores = F.embedding(rows[:, None] * len(terms) + chosen, bands.flatten(0, 1))
                places, values = top_k(scores.add_(F.embedding(chosen, terms)).flatten(1), k)
                found = self._order[chosen.gather(1, places.clamp_min(0) // BAND) * BAND + places % BAND]
                lists[rows] = found.masked_fill(places == NONE, NONE)
                rows, count = rows[(values[:, -1] < bounds[:, -1]) & (count < len(terms))], 4 * count
            yield lists
