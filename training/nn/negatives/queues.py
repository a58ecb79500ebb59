"""CLRec's negatives (Zhou et al., KDD 2021): other users' clicks.

Repeats all count and copies of a row's own target are not masked. Both are what makes the proposal popularity.
"""

import torch
from torch import Tensor, nn

from ...data.batches import Batch
from ...data.vocabulary import NONE
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .sampler import Negatives, NegativeSampler, Pool


class Queue(nn.Module):
    """The last entries that training has passed, oldest first."""

    entries: Tensor  # [Q, ...]

    def __init__(self, empty: Tensor) -> None:
        super().__init__()
        self.register_buffer("entries", empty)

    def push(self, new: Tensor) -> Tensor:
        """The queue with new [B, ...] at its end. Only training keeps them."""
        entries = torch.cat([self.entries[len(new) :], new.detach()])
        if self.training:
            self.entries.copy_(entries)
        return entries


def among(clicks: Tensor, target: Tensor, items: ItemTower) -> Negatives:
    """The negatives of targets [B] that stand at the end of clicks [Q], all freshly encoded."""
    unique = UniqueItems.of(clicks)
    vectors = items.scored(unique.items)
    clicked = vectors.index_select(0, unique.places[-len(target) :])
    return Negatives(target, clicked, (Pool(unique.items, vectors, unique.copies),))


class InBatch(NegativeSampler):
    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        return among(batch.target, batch.target, items)


class Queued(NegativeSampler):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.queue = Queue(torch.full((size,), NONE))

    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        return among(self.queue.push(batch.target), batch.target, items)


class Cached(NegativeSampler):
    """Keeps vectors, so a step encodes only its own targets. The older ones are stale and get no gradient."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.queue, self.cache = Queue(torch.full((size,), NONE)), Queue(torch.zeros(size, width))

    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        fresh, size = among(batch.target, batch.target, items), len(batch.target)
        older, vectors = self.queue.push(batch.target)[:-size], self.cache.push(fresh.clicked)[:-size]
        stale = (Pool(older, vectors, (older != NONE).long()),) if len(older) else ()
        return Negatives(batch.target, fresh.clicked, fresh.pools + stale)
