"""What a recipe asks of a loss."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from ...data.training_stats import TrainingStats
from ..negatives import Negatives
from ..towers import ItemTower


class Loss(nn.Module, ABC):
    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        """Called before training."""

    @abstractmethod
    def forward(self, users: Tensor, negatives: Negatives) -> Tensor:
        """The scalar loss of users [B, K, d]."""

    def after_step(self, items: ItemTower) -> None:
        """Called after each optimiser step."""


def own_scores(users: Tensor, vectors: Tensor) -> Tensor:
    """[B, K] of users [B, K, d], each with one of vectors [B, d]."""
    return (users * vectors[:, None]).sum(dim=2)
