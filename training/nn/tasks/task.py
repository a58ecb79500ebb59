"""What a recipe asks of an auxiliary task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

from ...data.batches import Batch
from ...data.training_stats import TrainingStats
from ..encoders import Encoder
from ..towers import ItemTower


@dataclass(frozen=True)
class Encoded:
    """A batch, and the towers that the main loss has just put it through."""

    batch: Batch
    users: Tensor  # [B, K, d] as the encoder gave them
    encoder: Encoder
    items: ItemTower


class Task(nn.Module, ABC):
    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        """Called before training."""

    @abstractmethod
    def forward(self, encoded: Encoded, progress: Tensor) -> Tensor:
        """The scalar loss, before its weight."""


def mean_where(values: Tensor, counted: Tensor) -> Tensor:
    """The mean of the values that a mask, which broadcasts to them, counts; 0 if it counts none."""
    return (values * counted).sum() / counted.expand_as(values).sum().clamp_min(1)
