"""Negative sampling: a classifier that tells the click from drawn items."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..negatives import Negatives
from .loss import Loss, own_scores


class Binary(Loss):
    """The L negatives are summed, not averaged, so the optimum is log p - log(L · proposal)."""

    def __init__(self) -> None:
        super().__init__()
        self.offset = nn.Parameter(torch.zeros(()))

    def forward(self, users: Tensor, negatives: Negatives) -> Tensor:
        (pool,) = negatives.pools
        clicked = F.softplus(-own_scores(users, negatives.clicked).amax(dim=1) - self.offset)
        drawn = F.softplus(pool.scores(users).amax(dim=1) + self.offset) * pool.by_row(pool.copies)
        return (clicked + drawn.sum(dim=1)).mean()
