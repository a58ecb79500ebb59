"""The users who are to get lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.histories import Histories
from ..errors import TrainingError
from ..recipes.model import Model
from .scoring import MOST_USERS_PER_BLOCK


@dataclass(frozen=True)
class Queries:
    model: Model
    clicks: Histories  # of the items that the model knows
    banned: Histories  # what each user's list must not hold

    @classmethod
    def of(
        cls,
        model: Model,
        histories: pa.Array,
        user_ids: pa.Array | None = None,
        exclude_seen: bool = False,
        excluded: pa.Array | None = None,
    ) -> "Queries":
        """From lists of item ids, oldest first, and perhaps lists of more items that each user must not get."""
        clicks = Histories.of(histories, model.vocabulary, model.device, user_ids)
        banned = clicks if exclude_seen else clicks.emptied()
        if excluded is not None:
            banned = banned.joined(Histories.of(excluded, model.vocabulary, model.device, None))
        return cls(model, clicks, banned)

    def __len__(self) -> int:
        return len(self.clicks)

    def take(self, rows: Tensor) -> "Queries":
        return Queries(self.model, self.clicks.take(rows), self.banned.take(rows))

    def is_personal(self) -> Tensor:
        """[U] whether the model can encode the user. That takes a network, and a click on an item that it knows."""
        return (self.clicks.lengths > 0) & (self.model.network is not None)

    @cached_property
    def vectors(self) -> Tensor:
        """[U, K, d] of users who can all be encoded."""
        network, settings = self.model.network, self.model.settings
        if network is None or not len(self):
            return torch.zeros(0, 1, settings.width, device=self.model.device)
        blocks = (
            part.split(MOST_USERS_PER_BLOCK) for part in (self.clicks.recent(settings.history), self.clicks.users)
        )
        with torch.no_grad():
            vectors = torch.cat([network.user_vectors(*block) for block in zip(*blocks, strict=True)])
        if not vectors.sum().isfinite():  # that user's list would be empty
            raise TrainingError(f"{settings.name} gives some users a vector that is not finite.")
        return vectors

    def encoded(self) -> tuple[NDArray[np.int64], Tensor]:
        """The rows [N] of the users who can be encoded, and their vectors [N, K, d]."""
        rows = self.is_personal().nonzero()[:, 0]
        return rows.cpu().numpy(), self.take(rows).vectors
