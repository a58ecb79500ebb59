"""Multi-CLRec's negatives: the main queue, and the queue of the target's own intention."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ...data.batches import Batch
from ...data.vocabulary import NONE
from ..lookups import places_in_groups
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .queues import Queued
from .sampler import Negatives, Pool


class Routed(Queued):
    secondary: Tensor  # [H, S] a ring for each intention, of items that the main queue evicted
    heads: Tensor  # [H] where each ring is written next

    def __init__(self, size: int, shape: tuple[int, int], routing: Callable[[Tensor], Tensor]) -> None:
        """`routing` scores the intentions [N, H] of items [N]."""
        super().__init__(size)
        self._routing = routing
        self.register_buffer("secondary", torch.full(shape, NONE))
        self.register_buffer("heads", torch.zeros(shape[0], dtype=torch.long))

    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        evicted = self.queue.entries[: len(batch.target)]
        with torch.no_grad():
            own, theirs = self._routing(torch.cat([batch.target, evicted])).argmax(dim=1).chunk(2)
        if self.training:
            self._hand_down(evicted, theirs)
        main, queued = super().forward(batch, items), self.secondary.clone()
        unique = UniqueItems.of(queued)
        pool = Pool(queued, F.embedding(unique.places, items.scored(unique.items)), (queued != NONE).long(), own)
        return Negatives(batch.target, main.clicked, (*main.pools, pool))

    def _hand_down(self, evicted: Tensor, routes: Tensor) -> None:
        count, size = self.secondary.shape
        routes = routes.masked_fill(evicted == NONE, count)
        places, arrivals = places_in_groups(routes, count + 1)
        slots = routes * size + (F.pad(self.heads, (0, 1))[routes] + places) % size
        # Empty slots, and items that later arrivals would overwrite at once, go to a spare ring.
        slots = slots.masked_fill(places < arrivals[routes] - size, count * size)
        rings = F.pad(self.secondary, (0, 0, 0, 1)).flatten().scatter(0, slots, evicted)
        self.secondary.copy_(rings.view(-1, size)[:count])
        self.heads.copy_((self.heads + arrivals[:count]) % size)
