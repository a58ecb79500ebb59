"""The lists under many choices of item terms, for which the network scores each user once."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from .histories import Histories
from .item_terms import ItemTerms
from .model import Model
from .retrieval import Ranker
from .scoring import affinity, block_size, item_vectors, padded, user_vectors
from .top_k import top_k
from .vocabulary import NONE

MANY_ITEMS = 2**17
BAND = 64


def sweep(
    model: Model, histories: pa.Array, user_ids: pa.Array, choices: Sequence[ItemTerms], k: int, exclude_seen: bool
) -> Iterator[tuple[slice, int, NDArray[np.int64]]]:
    """For each block of users and each choice's place, the lists [U, k]."""
    if model.network is None or len(choices) == 1:
        for place, terms in enumerate(choices):
            yield slice(0, len(histories)), place, Ranker(model, terms, exclude_seen).rank(histories, k, user_ids).items
        return
    known, k = Histories.of(histories, model.vocabulary, model.device, user_ids), min(k, len(model.vocabulary))
    kind = _Banded if len(model.vocabulary) >= MANY_ITEMS else _Plain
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


class _Plain:
    def __init__(self, items: Tensor, choices: Sequence[ItemTerms]) -> None:
        self.items, self.columns = items, torch.arange(len(items), device=items.device)
        self._terms = [padded(terms.personal, items.device) for terms in choices]

    def best(self, affinities: Tensor, k: int) -> Iterator[Tensor]:
        scores = torch.empty_like(affinities)
        return (top_k(torch.add(affinities, terms, out=scores), k)[0] for terms in self._terms)


class _Banded:
    """Items with like terms stand in bands. A band's best affinity plus its best term bounds all its scores.

    Each choice then reads only the bands with the highest bounds, and more of them where that proves nothing.
    The scores are exact, though a tie need not go to the lower id.
    """

    def __init__(self, items: Tensor, choices: Sequence[ItemTerms]) -> None:
        total = padded(np.asarray(sum(terms.personal for terms in choices)), items.device, BAND * BAND)
        self._order = total.argsort(stable=True)
        self.items, self.columns = items[self._order.clamp_max(len(items) - 1)], self._order.argsort()
        self._terms = [padded(one.personal, items.device, BAND * BAND)[self._order].view(-1, BAND) for one in choices]
        self._ceilings = [terms.amax(dim=1) for terms in self._terms]

    def best(self, affinities: Tensor, k: int) -> Iterator[Tensor]:
        bands = affinities.view(len(affinities), -1, BAND)
        highest, everyone = bands.amax(dim=2), torch.arange(len(bands), device=bands.device)
        for terms, ceilings in zip(self._terms, self._ceilings, strict=True):
            lists, rows, count = everyone.new_empty(len(bands), k), everyone, 2 * k
            while len(rows):
                bounds, chosen = (highest[rows] + ceilings).topk(min(count, len(terms)), dim=1, sorted=False)
                values, places = (bands[rows[:, None], chosen] + terms[chosen]).flatten(1).topk(k, dim=1)
                found = self._order[chosen.gather(1, places // BAND) * BAND + places % BAND]
                lists[rows] = found.masked_fill(values == -torch.inf, NONE)
                rows, count = rows[(values[:, -1] < bounds.amin(dim=1)) & (count < len(terms))], 4 * count
            yield lists
