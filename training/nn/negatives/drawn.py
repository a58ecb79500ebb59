"""Negatives that are sampled from the items."""

import torch
from torch import Tensor, nn

from ...data.batches import Batch
from ...data.training_stats import TrainingStats
from ...settings import parts
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .sampler import Negatives, NegativeSampler, Pool


class Proposal(nn.Module):
    """Draws items with replacement, in proportion to weights."""

    cumulative: Tensor  # [M]
    log_chance: Tensor  # [M]

    def __init__(self, items: int) -> None:
        super().__init__()
        self.register_buffer("cumulative", torch.ones(items, dtype=torch.float64), persistent=False)
        self.register_buffer("log_chance", torch.zeros(items), persistent=False)

    def weigh(self, weights: Tensor) -> None:
        """Set the weights [M]. An item of weight zero is never drawn."""
        running = weights.double().cumsum(0)
        self.cumulative.copy_(running / running[-1])
        self.log_chance.copy_((weights / running[-1]).log())

    def draw(self, *shape: int) -> Tensor:
        uniform = torch.rand(shape, dtype=torch.float64, device=self.cumulative.device)
        return torch.searchsorted(self.cumulative, uniform, right=True)


class Drawn(NegativeSampler):
    """A draw that happens to be the target stays: masking it would bias the optimum."""

    def __init__(self, part: parts.Drawn, items: int) -> None:
        super().__init__()
        self.part, self.proposal = part, Proposal(items)

    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        weights = stats.clicks if self.part.kind == "popularity" else torch.ones_like(stats.clicks)
        self.proposal.weigh(weights)
        items.wake(weights > 0)

    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        size = len(batch.target)
        if self.part.shared:
            unique = UniqueItems.of(self.proposal.draw(self.part.count))
            drawn, copies = unique.items, unique.copies
        else:
            drawn = self.proposal.draw(size, self.part.count)
            copies = torch.ones_like(drawn)
        clicked, vectors = items.scored(torch.cat([batch.target, drawn.flatten()])).split([size, drawn.numel()])
        pool = Pool(drawn, vectors.unflatten(0, drawn.shape), copies)
        return Negatives(batch.target, clicked, (pool,), self.proposal.log_chance)
