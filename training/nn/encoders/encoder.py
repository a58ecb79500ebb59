"""What a recipe asks of a user tower."""

from abc import ABC, abstractmethod

from torch import Tensor, nn
from torch.nn import functional as F

from ...data.batches import Batch
from ..towers import ItemTower

MASKED = -1e4  # a logit that softmax ignores; -inf would make a row of padding NaN


class Encoder(nn.Module, ABC):
    @abstractmethod
    def forward(self, history: Tensor, items: ItemTower, users: Tensor | None = None) -> Tensor:
        """The vectors [B, K, d] that are served, from history [B, T] and users' indices [B]."""

    def learn(self, batch: Batch, items: ItemTower) -> tuple[Tensor, Tensor | float]:
        """The vectors [B, K, d] that are trained towards the batch's targets, and the encoder's own loss."""
        return self(batch.history, items, batch.user), 0.0


def user_directions(vectors: Tensor) -> Tensor:
    """One unit vector [B, d] for each user's vectors [B, K, d], by which users are compared."""
    return F.normalize(F.normalize(vectors, dim=-1).sum(dim=1), dim=-1)
