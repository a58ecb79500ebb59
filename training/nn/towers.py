"""The item tower: an item's vector from its id and its features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data.vocabulary import NONE, Vocabulary
from ..settings.recipe import RecipeSettings
from .lookups import weighted_sums


def feed_forward(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))


class ItemTower(nn.Module):
    """The id's embedding plus the mean embedding of each field's values, then any residual layers.

    Rows start at zero and get random values only once training is about to reach them. An item that
    was never clicked is thus scored from its features, not from noise.
    """

    keyed_by = {"ids": "ids", "values": "values"}
    tokens: Tensor  # [M, W] rows of `values`, all fields side by side
    shares: Tensor  # [M, W] each token's part of its field; 0 for padding
    membership: Tensor  # [W, F] 1 where a column belongs to a field

    def __init__(self, settings: RecipeSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.fields = vocabulary.fields if settings.tower.features else ()
        self.is_unit, self.spread = settings.score == "cosine", settings.tower.spread
        self.ids = nn.Parameter(torch.zeros(len(vocabulary), settings.width))
        self.values = nn.Parameter(torch.zeros(len(vocabulary.values), settings.width))
        self.layers = nn.ModuleList(feed_forward(settings.width) for _ in range(settings.tower.layers))
        fields = vocabulary.tokens[: len(self.fields)]
        nothing = np.zeros((len(vocabulary), 0), dtype=np.int64)
        real = [field != NONE for field in fields]
        shares = np.hstack([nothing, *(field / field.sum(axis=1, keepdims=True) for field in real)])
        membership = np.repeat(np.eye(len(fields)), [field.shape[1] for field in fields], axis=0)
        self.register_buffer("tokens", torch.from_numpy(np.hstack([nothing, *fields])).clamp_min(0), persistent=False)
        self.register_buffer("shares", torch.from_numpy(shares).float(), persistent=False)
        self.register_buffer("membership", torch.from_numpy(membership).float(), persistent=False)

    def forward(self, items: Tensor) -> Tensor:
        """[N, d] for indices [N]. Padding gets the vector of item 0, and the caller masks it."""
        items = items.clamp_min(0)
        vectors = self.of_ids(items)
        return self.mixed(vectors + self.of_values(items, self.shares[items]) if self.fields else vectors)

    def scored(self, items: Tensor) -> Tensor:
        """[..., d] for indices [...], as they enter a score."""
        vectors = self(items.flatten()).unflatten(0, items.shape)
        return F.normalize(vectors, dim=-1) if self.is_unit else vectors

    def of_ids(self, items: Tensor) -> Tensor:
        # On a CPU, a dense gradient for each lookup costs more than the rest of the step.
        return F.embedding(items, self.ids, sparse=not items.is_cuda)

    def of_values(self, items: Tensor, shares: Tensor) -> Tensor:
        """[N, d]: the values of items [N], added up by shares [N, W]."""
        return weighted_sums(self.values, self.tokens[items], shares)

    def of_field(self, items: Tensor, field: str) -> Tensor:
        items = items.clamp_min(0)
        return self.of_values(items, self.shares[items] * self.membership[:, self.fields.index(field)])

    def mixed(self, vectors: Tensor) -> Tensor:
        for layer in self.layers:
            vectors = vectors + layer(vectors)
        return vectors

    @torch.no_grad()
    def wake(self, items: Tensor, with_ids: bool = True) -> None:
        """Draw the rows, still zero, that the items of the mask [M] use."""
        used = torch.zeros(len(self.values), dtype=torch.bool, device=items.device)
        used[self.tokens[items][self.shares[items] > 0]] = True
        for table, needed in (self.ids, items & with_ids), (self.values, used):
            is_unset = needed & ~table.any(dim=1)
            width = table.shape[1]
            table[is_unset] = (self.spread * torch.randn(int(is_unset.sum()), width) / width**0.5).to(table.device)
