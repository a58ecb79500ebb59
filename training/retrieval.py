"""Each user's best items. Evaluation, batch candidates and serving all come through here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from .exact_search import ExactSearch
from .histories import Histories
from .index import Index
from .item_terms import ItemTerms
from .model import Model
from .scoring import block_size, item_vectors, padded, user_vectors
from .top_k import top_k
from .vocabulary import NONE

# From user vectors, banned items and k, to items and scores [U, k] and [U] whether each list can be trusted.
Search = Callable[[Tensor, Histories, int], tuple[Tensor, Tensor, Tensor]]


@dataclass(frozen=True)
class Lists:
    items: NDArray[np.int64]  # [U, k], best first; NONE fills a list that runs out of items
    scores: NDArray[np.float32]  # [U, k]

    def put(self, rows: Tensor, items: Tensor, scores: Tensor) -> None:
        where = rows.cpu().numpy(), slice(items.shape[1])
        self.items[where], self.scores[where] = items.cpu().numpy(), scores.cpu().numpy()


def id_lists(ids: pa.Array, indices: NDArray[np.int64], scores: NDArray[np.float32]) -> pa.Table:
    """`items` and `scores` as lists, from indices [U, k] into `ids` with NONE left out."""
    real = indices != NONE
    bounds = pa.array(np.concatenate([[0], np.cumsum(real.sum(axis=1))]), pa.int32())
    columns = {"items": ids.take(indices[real]), "scores": scores[real]}
    return pa.table({name: pa.ListArray.from_arrays(bounds, values) for name, values in columns.items()})


class Ranker:
    def __init__(self, model: Model, terms: ItemTerms, exclude_seen: bool, items: Tensor | None = None) -> None:
        """`items` are the model's item vectors, if they are at hand."""
        self.model, self.terms, self.exclude_seen = model, terms, exclude_seen
        if items is None:
            items = item_vectors(model.network) if model.network else torch.zeros(0, 0)
        self.items = items
        self.personal = padded(terms.personal, model.device)

    def rank(
        self,
        histories: pa.Array,
        k: int,
        user_ids: pa.Array | None = None,
        excluded: pa.Array | None = None,
        index: Index | None = None,
    ) -> Lists:
        """For users given as lists of item ids, oldest first, and perhaps lists of items that each must not get.

        Without an index, the lists are exact.
        """
        vocabulary, device, network = self.model.vocabulary, self.model.device, self.model.network
        known = Histories.of(histories, vocabulary, device, user_ids)
        banned = known if self.exclude_seen else known.emptied()
        if excluded is not None:
            banned = banned.joined(Histories.of(excluded, vocabulary, device, None))
        shape = len(known), min(k, len(vocabulary))
        lists = Lists(np.full(shape, NONE), np.full(shape, -np.inf, dtype=np.float32))
        is_personal = (known.lengths > 0) & (network is not None)
        for rows in _blocks(~is_personal, shape[1] + int(banned.lengths.max()) if len(known) else 1):
            lists.put(rows, *self._by_prior(banned.take(rows), shape[1]))
        if network is None:
            return lists

        def settle(search: Search, waiting: Tensor, width: int) -> None:
            for rows in _blocks(waiting, width):
                items, scores, is_sure = search(user_vectors(network, known.take(rows)), banned.take(rows), shape[1])
                lists.put(rows, items, scores)
                is_personal[rows[is_sure]] = False

        exact = ExactSearch(self.items, self.personal)
        if index:
            settle(partial(index.search, self.items, self.personal), is_personal, len(index.head))
        elif is_personal.sum() > 2 * (size := block_size(len(self.items), device)):
            settle(exact.among_all, is_personal & (is_personal.cumsum(0) <= size), len(self.items))
            if head := exact.likely_head():
                settle(partial(exact.among, head), is_personal, len(head))
        settle(exact.among_all, is_personal, len(self.items))
        return lists

    def score(
        self, histories: pa.Array, user_ids: pa.Array, users: NDArray[np.int64], items: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        """[N] the scores of given pairs of a user's place and an item. No item is left out."""
        known, scores = (
            Histories.of(histories, self.model.vocabulary, self.model.device, user_ids),
            self.terms.prior[items],
        )
        if self.model.network is not None and len(known):
            blocks = _blocks(known.lengths >= 0, 1)
            vectors = torch.cat([user_vectors(self.model.network, known.take(rows)) for rows in blocks])
            products = (vectors[users] * self.items[items, None]).sum(dim=2).amax(dim=1).cpu().numpy()
            scores = np.where((known.lengths > 0).cpu().numpy()[users], products + self.terms.personal[items], scores)
        return np.where(items == NONE, -np.inf, scores).astype(np.float32)

    def _by_prior(self, banned: Histories, k: int) -> tuple[Tensor, Tensor]:
        """Only as many of the leading items are looked at as any of the users could need."""
        prior, order, places = self._prior_order
        depth = k + int(banned.lengths.max())
        scores, is_near = prior[:depth].repeat(len(banned), 1), places[banned.items] < depth
        scores[banned.owners()[is_near], places[banned.items[is_near]]] = -torch.inf
        columns, values = top_k(scores, k)
        return order[columns].masked_fill(columns == NONE, NONE), values

    @cached_property
    def _prior_order(self) -> tuple[Tensor, Tensor, Tensor]:
        prior, order = torch.tensor(self.terms.prior, device=self.model.device).sort(descending=True, stable=True)
        return prior, order, order.argsort()


def _blocks(chosen: Tensor, width: int) -> tuple[Tensor, ...]:
    rows = chosen.nonzero()[:, 0]
    return rows.split(block_size(width, chosen.device)) if len(rows) else ()
