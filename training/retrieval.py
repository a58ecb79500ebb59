"""Rank every eligible item for each user. Evaluation, batch candidates and serving all come through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from .histories import Histories
from .model import Model
from .moment import Moment
from .settings import Dial
from .top_k import GROUP, top_k
from .vocabulary import NONE

SCORES_PER_BLOCK = {"cpu": 2**22, "cuda": 2**28}
MOST_USERS_PER_BLOCK = 8192


@dataclass(frozen=True)
class ItemTerms:
    """The part of a score that depends on the item alone, each [M]. An item that is not eligible has -inf."""

    personal: NDArray[np.float32]  # added to the network's score
    prior: NDArray[np.float32]  # the whole score, for a user with no history

    @classmethod
    def of(cls, model: Model, moment: Moment, dial: Dial) -> "ItemTerms":
        learned = model.network.log_prior() if model.network else None
        prior = moment.log_prior(dial.half_life) if learned is None else learned.detach().cpu().numpy()
        if learned is not None:
            personal = (1 - (dial.strength or 0)) * prior
        elif dial.strength is None:
            personal = np.zeros_like(prior)
        else:
            # A likelihood score holds the window's popularity, which comes out before the prior goes in.
            native = (1 - model.settings.native_strength) * moment.log_prior(None)
            personal = (1 - dial.strength) * moment.with_new_items_lifted(prior) - native
        return cls(*(np.where(moment.eligible, term, -np.inf).astype(np.float32) for term in (personal, prior)))

    def without(self, items: NDArray[np.int64]) -> "ItemTerms":
        personal, prior = self.personal.copy(), self.prior.copy()
        personal[items[items != NONE]] = prior[items[items != NONE]] = -np.inf
        return ItemTerms(personal, prior)


@dataclass(frozen=True)
class Lists:
    items: NDArray[np.int64]  # [U, k], best first; NONE fills a list that runs out of items
    scores: NDArray[np.float32]  # [U, k]


def block_size(width: int, device: torch.device) -> int:
    """How many users to score at once against `width` others."""
    return min(MOST_USERS_PER_BLOCK, max(16, SCORES_PER_BLOCK[device.type] // width))


def id_lists(ids: pa.Array, indices: NDArray[np.int64], scores: NDArray[np.float32]) -> pa.Table:
    """`items` and `scores` as lists, from indices [U, k] into `ids` with NONE left out."""
    real = indices != NONE
    bounds = pa.array(np.concatenate([[0], np.cumsum(real.sum(axis=1))]), pa.int32())
    columns = {"items": ids.take(indices[real]), "scores": scores[real]}
    return pa.table({name: pa.ListArray.from_arrays(bounds, values) for name, values in columns.items()})


class Ranker:
    def __init__(self, model: Model, k: int, exclude_seen: bool) -> None:
        self.model, self.k, self.exclude_seen = model, k, exclude_seen
        self._padding = -len(model.vocabulary) % GROUP
        self._items: Tensor | None = None
        if model.network is not None:
            with torch.no_grad():
                blocks = torch.arange(len(model.vocabulary), device=model.device).split(2**16)
                vectors = torch.cat([model.network.item_vectors(block) for block in blocks])
            self._items = F.pad(vectors, (0, 0, 0, self._padding))

    def rank(self, histories: pa.Array, terms: ItemTerms, user_ids: pa.Array | None = None) -> Lists:
        """The lists of users given as lists of item ids, oldest first."""
        shape = len(histories), min(self.k, len(self.model.vocabulary) + self._padding)
        lists = Lists(np.empty(shape, dtype=np.int64), np.empty(shape, dtype=np.float32))
        for users, _, block in self.sweep(histories, [terms], user_ids):
            lists.items[users], lists.scores[users] = block.items, block.scores
        return lists

    @torch.no_grad()
    def sweep(
        self, histories: pa.Array, choices: Sequence[ItemTerms], user_ids: pa.Array | None
    ) -> Iterator[tuple[slice, int, Lists]]:
        """For each block of users and each choice of item terms, the lists. The network scores a block once."""
        device = self.model.device
        known = Histories.of(histories, self.model.vocabulary, device, user_ids)
        terms = [(self._padded(choice.personal), self._padded(choice.prior)) for choice in choices]
        width = len(self.model.vocabulary) + self._padding
        size = block_size(width, device)
        for start in range(0, len(known), size):
            block = known.block(start, size)
            affinity = self._affinity(block, width)
            strangers = (block.bounds.diff() == 0).nonzero()[:, 0]
            if self.exclude_seen:
                affinity[block.owners(), block.items] = -torch.inf
            scores = affinity if len(terms) == 1 else torch.empty_like(affinity)
            for place, (personal, prior) in enumerate(terms):
                torch.add(affinity, prior if self._items is None else personal, out=scores)
                scores[strangers] = prior
                items, values = top_k(scores, self.k)
                yield (slice(start, start + len(block)), place, Lists(items.cpu().numpy(), values.cpu().numpy()))

    @torch.no_grad()
    def score(
        self,
        histories: pa.Array,
        terms: ItemTerms,
        user_ids: pa.Array,
        users: NDArray[np.int64],
        items: NDArray[np.int64],
    ) -> NDArray[np.float32]:
        """[N] the scores of given pairs of a user's place and an item, in order of user. No item is left out."""
        known = Histories.of(histories, self.model.vocabulary, self.model.device, user_ids)
        width = len(self.model.vocabulary) + self._padding
        size, affinity = block_size(width, self.model.device), np.empty(len(items), dtype=np.float32)
        for start in range(0, len(known), size):
            pairs = slice(*np.searchsorted(users, [start, start + size]))
            affinity[pairs] = self._affinity(known.block(start, size), width)[users[pairs] - start, items[pairs]].cpu()
        is_personal = (known.bounds.diff() > 0).cpu().numpy()[users] & (self._items is not None)
        scores = np.where(is_personal, affinity + terms.personal[items], terms.prior[items])
        return np.where(items == NONE, -np.inf, scores).astype(np.float32)

    def _affinity(self, block: Histories, width: int) -> Tensor:
        if self.model.network is None or self._items is None:
            return torch.zeros(len(block), width, device=self.model.device)
        first, *others = self.model.network.user_vectors(block.recent(self.model.settings.history), block.users).unbind(
            1
        )
        best = first @ self._items.T
        for vectors in others:
            torch.maximum(best, vectors @ self._items.T, out=best)
        return best

    def _padded(self, term: NDArray[np.float32]) -> Tensor:
        return F.pad(torch.tensor(term, device=self.model.device), (0, self._padding), value=-torch.inf)
