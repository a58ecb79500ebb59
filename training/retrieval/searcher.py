"""Each user's best items. Evaluation, batch candidates and serving all come through here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.vocabulary import NONE
from ..recipes.model import Model
from .exact_search import ByPrior, Exhaustive, Pruned
from .index import Index, Indexed
from .item_bias import ItemBias
from .queries import Queries
from .scoring import block_size, item_vectors, padded
from .search import Found, Search
from .sweep import sweep_of

Block = tuple[NDArray[np.int64], int, Found]  # some users' rows in order, the place of a bias, and their lists under it


@dataclass(frozen=True)
class Lists:
    items: NDArray[np.int64]  # [U, k], best first; NONE fills a list that runs out of items
    scores: NDArray[np.float32]  # [U, k]


def id_lists(ids: pa.Array, indices: NDArray[np.int64], scores: NDArray[np.float32]) -> pa.Table:
    """`items` and `scores` as lists, from indices [U, k] into `ids` with NONE left out."""
    real = indices != NONE
    bounds = pa.array(np.concatenate([[0], np.cumsum(real.sum(axis=1))]), pa.int32())
    columns = {"items": ids.take(indices[real]), "scores": scores[real]}
    return pa.table({name: pa.ListArray.from_arrays(bounds, values) for name, values in columns.items()})


class Searcher:
    """Picks the searches that suit the queries, and takes the users through them in blocks of bounded size."""

    def __init__(self, model: Model, *biases: ItemBias, items: Tensor | None = None) -> None:
        """Give several biases to have the lists under each. `items` are the model's item vectors, if at hand."""
        self.model, self.biases = model, biases
        if items is None:
            items = item_vectors(model.network) if model.network else torch.zeros(0, 0)
        self.items = items
        self.bias = padded(biases[0].personal, model.device)
        self._by_prior: ByPrior | None = None

    def lists(self, queries: Queries, k: int, index: Index | None = None) -> Lists:
        """Under the only bias. Without an index, they are exact."""
        shape = len(queries), min(k, len(self.model.vocabulary))
        lists = Lists(np.full(shape, NONE), np.full(shape, -np.inf, dtype=np.float32))
        for rows, _, found in self.blocks(queries, k, index):
            where = rows, slice(found.items.shape[1])
            lists.items[where], lists.scores[where] = found.items.cpu().numpy(), found.scores.cpu().numpy()
        return lists

    def blocks(self, queries: Queries, k: int, index: Index | None = None) -> Iterator[Block]:
        """Every user's list under every bias, each exactly once."""
        k, waiting = min(k, len(self.model.vocabulary)), queries.is_personal()
        if not waiting.all():
            yield from _settle(self._prior_search(k + int(queries.banned.lengths.max())), queries, ~waiting, k)
        if not waiting.any():
            return
        if len(self.biases) > 1:
            yield from _settle(sweep_of(self.items, self.biases), queries, waiting, k)
            return
        exhaustive, size = Exhaustive(self.items, self.bias), block_size(len(self.items), self.model.device)
        if index:
            yield from _settle(Indexed(index, self.items, self.bias), queries, waiting, k)
        elif waiting.sum() > 2 * size:
            first = waiting.nonzero()[:size, 0]
            (found,) = exhaustive.best(sample := queries.take(first), k)
            waiting[first] = False
            yield first.cpu().numpy(), 0, found
            if (pruned := Pruned(self.items, self.bias, sample, found)).saves_work:
                yield from _settle(pruned, queries, waiting, k)
        yield from _settle(exhaustive, queries, waiting, k)

    def score(self, queries: Queries, users: NDArray[np.int64], items: NDArray[np.int64]) -> NDArray[np.float32]:
        """[N] the scores of given pairs of a user's row and an item. No item is left out."""
        (bias,), (rows, vectors) = self.biases, queries.encoded()
        scores, is_personal = bias.prior[items], np.isin(users, rows)
        if is_personal.any():
            own, theirs = vectors[np.searchsorted(rows, users[is_personal])], items[is_personal]
            products = (own * self.items[theirs, None]).sum(dim=2).amax(dim=1)
            scores[is_personal] = products.cpu().numpy() + bias.personal[theirs]
        return np.where(items == NONE, -np.inf, scores).astype(np.float32)

    def _prior_search(self, depth: int) -> ByPrior:
        """It is kept for later requests, unless one needs more of the leading items."""
        search = self._by_prior
        if search is None or search.depth < depth:
            priors = (torch.tensor(bias.prior, device=self.model.device) for bias in self.biases)
            search = self._by_prior = ByPrior(priors, 2 * depth)
        return search


def _settle(search: Search, queries: Queries, waiting: Tensor, k: int) -> Iterator[Block]:
    """Search for the users of the mask `waiting` [U], and clear it for those whose lists are final."""
    if not waiting.any():
        return
    for rows in waiting.nonzero()[:, 0].split(block_size(search.width(queries, k), waiting.device)):
        for place, found in enumerate(search.best(queries.take(rows), k)):
            final = slice(None) if found.is_final is None else found.is_final
            waiting[rows[final]] = False
            yield rows[final].cpu().numpy(), place, Found(found.items[final], found.scores[final])
