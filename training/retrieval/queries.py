"""Queries with the vectors that a model's user tower gives them."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from ..data.queries import Queries
from ..errors import TrainingError
from ..recipes import Recipe
from .scoring import MOST_USERS_PER_BLOCK


@dataclass(frozen=True)
class EncodedQueries(Queries):
    vectors: Tensor  # [U, K, d]

    def _taken(self, rows: Tensor) -> Self:
        return replace(super()._taken(rows), vectors=self.vectors[rows])


@torch.no_grad()
def encoded(network: Recipe, queries: Queries) -> EncodedQueries:
    """Every user must have a click."""
    settings, clicks = network.settings, queries.clicks
    vectors = torch.zeros(0, 1, settings.width, device=clicks.items.device)
    if len(queries):
        blocks = (part.split(MOST_USERS_PER_BLOCK) for part in (clicks.recent(settings.history), clicks.users))
        vectors = torch.cat([network.user_vectors(*block) for block in zip(*blocks, strict=True)])
    if not vectors.sum().isfinite():  # that user's list would be empty
        raise TrainingError(f"{settings.name} gives some users a vector that is not finite.")
    return EncodedQueries(clicks, queries.baskets, queries.banned, vectors)
