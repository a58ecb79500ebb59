"""The item tower: an item's vector from its id and its features."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .vocabulary import NONE, Vocabulary


def weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """[N, d]: for each of N, the rows [N, W] of table [R, d] added up with weights [N, W]."""
    if table.is_cuda:  # the backward pass of embedding_bag waits for the host
        return (F.embedding(rows, table) * weights[:, :, None]).sum(dim=1)
    used = weights != 0
    starts = F.pad(used.sum(dim=1).cumsum(0)[:-1], (1, 0))
    return F.embedding_bag(rows[used], table, starts, mode="sum", per_sample_weights=weights[used])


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
        """[N, d] for indices [N]. Padding gets the vector of item 0, and the caller masks it."""
        items = items.clamp_min(0)
        # On a CPU, a dense gradient for each lookup costs more than the rest of the step.
        vectors = F.embedding(items, self.ids, sparse=not items.is_cuda)
        if not len(self.values):
            return vectors
        return vectors + weighted_sums(self.values, self.tokens[items], self.shares[items])

    @torch.no_grad()
    def wake(self, items: Tensor) -> None:
        """Draw the rows, still zero, that the items of the mask [M] use."""
        used = torch.zeros(len(self.values), dtype=torch.bool, device=items.device)
        used[self.tokens[items][self.shares[items] > 0]] = True
        for table, needed in (self.ids, items), (self.values, used):
            asleep = needed & ~table.any(dim=1)
            width = table.shape[1]
            table[asleep] = (torch.randn(int(asleep.sum()), width) / width**0.5).to(table.device)
