"""A batch's negatives, in the form that every loss takes them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...data.batches import Batch, Pairs, Visits
from ...data.training_stats import TrainingStats
from ..lookups import places_in_groups
from ..towers import ItemTower
from ..unique_items import UniqueItems


@dataclass(frozen=True)
class Pool:
    """Negatives that all rows share, [C], or a set for each row, [B, C], or for each group of rows, [H, C]."""

    items: Tensor
    vectors: Tensor  # as `items`, by d
    copies: Tensor  # as `items`: how many times each counts; 0 for an empty slot
    groups: Tensor | None = None  # [B] each row's

    @property
    def is_shared(self) -> bool:
        return self.items.dim() == 1

    def scores(self, users: Tensor) -> Tensor:
        """[B, K, C] for users [B, K, d]."""
        if self.groups is None:
            return users @ self.vectors.mT
        # Rows are stacked by group, which spares a copy of the group's vectors for each row.
        count = len(self.items)
        places, sizes = places_in_groups(self.groups, count)
        height = len(users) if users.is_cuda else int(sizes.max())
        slots = self.groups * height + places
        stacked = users.new_zeros(count * height, *users.shape[1:]).index_copy(0, slots, users)
        scores = stacked.view(count, -1, users.shape[2]) @ self.vectors.mT
        return scores.view(count * height, users.shape[1], -1).index_select(0, slots)

    def by_row(self, values: Tensor) -> Tensor:
        """Values that are shaped as `items`, as [B, C] or [1, C]."""
        return torch.atleast_2d(values) if self.groups is None else values[self.groups]


@dataclass(frozen=True)
class Negatives:
    target: Tensor  # [B]
    clicked: Tensor  # [B, d] the targets' vectors
    pools: tuple[Pool, ...]
    log_proposal: Tensor | None = None  # [M] of drawn negatives. Without it, the pools are clicks and hold the targets
    labels: Tensor | None = None  # [B, 2] of the target and its negatives, where they are not simply 1 and 0
    places: Tensor | None = None  # [B] of impressions. They have no pools, and one label each


class NegativeSampler(nn.Module, ABC):
    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        """Called before training."""

    @abstractmethod
    def forward(self, batch: Batch, items: ItemTower) -> Negatives: ...


class Paired(NegativeSampler):
    """What the user was shown, or rated, and liked less."""

    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        assert isinstance(batch, Pairs)
        vectors, other = items.scored(torch.stack([batch.target, batch.other], dim=1)), batch.other[:, None]
        return Negatives(
            batch.target, vectors[:, 0], (Pool(other, vectors[:, 1:], torch.ones_like(other)),), None, batch.labels
        )


class Shown(NegativeSampler):
    """What the user was shown and did not click stands in the batch itself."""

    def forward(self, batch: Batch, items: ItemTower) -> Negatives:
        assert isinstance(batch, Visits)
        shown = UniqueItems.of(batch.target)
        vectors = items.scored(shown.items).index_select(0, shown.places)
        return Negatives(batch.target, vectors, (), None, batch.labels, batch.places)
