"""Matrix factorisation: a free vector for each user."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.batches import Batch
from ...data.vocabulary import NONE
from ..lookups import weighted_sums
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .encoder import Encoder


class UserIds(Encoder):
    """A user whom training never reached is folded in as the mean of their clicked items."""

    keyed_by = {"table": "users"}

    def __init__(self, users: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(users, width))

    def forward(self, history: Tensor, items: ItemTower, users: Tensor | None = None) -> Tensor:
        clicks, real = UniqueItems.of(history), history != NONE
        folded = weighted_sums(items(clicks.items), clicks.places, real / real.sum(dim=1, keepdim=True).clamp_min(1))
        if users is None:
            return folded[:, None]
        own = self.table[users] * (users != NONE)[:, None]
        return torch.where(own.any(dim=1, keepdim=True), own, folded)[:, None]

    def learn(self, batch: Batch, items: ItemTower) -> tuple[Tensor, Tensor | float]:
        return F.embedding(batch.user, self.table, sparse=not self.table.is_cuda)[:, None], 0.0
