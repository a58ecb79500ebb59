"""The item tower: an item's vector from its id and its features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .vocabulary import NONE, Vocabulary


class ItemTower(nn.Module):
    """The id's embedding, plus the mean embedding of each field's values.

    Rows start at zero and get random values only once training is about to reach them. An item that
    was never clicked is thus scored from its features, not from noise.
    """

    tokens: Tensor  # [M, W] rows of `values`, all fields side by side
    shares: Tensor  # [M, W] each token's part of its field; 0 for padding

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.ids = nn.Parameter(torch.zeros(len(vocabulary), width))
        self.values = nn.Parameter(torch.zeros(len(vocabulary.values), width))
        nothing = np.zeros((len(vocabulary), 0), dtype=np.int64)
        tokens = np.hstack([nothing, *vocabulary.tokens])
        real = [field != NONE for field in vocabulary.tokens]
        shares = np.hstack([nothing, *(field / field.sum(axis=1, keepdims=True) for field in real)])
        self.register_buffer("tokens", torch.from_numpy(tokens).clamp_min(0), persistent=False)
        self.register_buffer("shares", torch.from_numpy(shares).float(), persistent=False)

    def forward(self, items: Tensor) -> Tensor:
        """[..., d] for indices [...]. Padding gets the vector of item 0, and the caller masks it."""
        if items.is_cuda:  # finding repeats would stall the device to save work that it hardly feels
            return self._encode(items.clamp_min(0).flatten()).unflatten(0, items.shape)
        distinct, places = items.clamp_min(0).unique(return_inverse=True)
        return F.embedding(places, self._encode(distinct))

    def _encode(self, items: Tensor) -> Tensor:
        vectors = F.embedding(items, self.ids)
        if not len(self.values):
            return vectors
        return vectors + (F.embedding(self.tokens[items], self.values) * self.shares[items, :, None]).sum(
            dim=1
        )

    @torch.no_grad()
    def wake(self, items: Tensor) -> None:
        """Draw the rows, still zero, that the items of the mask [M] use."""
        used = torch.zeros(len(self.values), dtype=torch.bool, device=items.device)
        used[self.tokens[items][self.shares[items] > 0]] = True
        for table, needed in (self.ids, items), (self.values, used):
            asleep = needed & ~table.any(dim=1)
            width = table.shape[1]
            table[asleep] = (torch.randn(int(asleep.sum()), width) / width**0.5).to(table.device)
