"""User towers: from a history to the user's vectors."""

import torch
from torch import Tensor, nn

from .tally import Tally
from .towers import ItemTower, weighted_sums
from .vocabulary import NONE


class AttentionPooling(nn.Module):
    """A weighted mean of the history, by each click's item and how far back it lies, then an MLP."""

    def __init__(self, width: int, history: int) -> None:
        super().__init__()
        self.salience = nn.Linear(width, 1, bias=False)
        # Learned, from a start that favours the latest clicks as 1 / √(clicks ago).
        self.recency = nn.Parameter(-0.5 * torch.arange(history, 0, -1).log())
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, history: Tensor, items: ItemTower) -> Tensor:
        """[B, 1, d] from history [B, T]."""
        clicks, real = Tally.of(history), history != NONE
        vectors = items(clicks.items)
        logits = self.salience(vectors)[:, 0].gather(0, clicks.places.flatten()).view_as(history) + self.recency
        weights = logits.masked_fill(~real, -1e4).softmax(dim=1) * real
        pooled = weighted_sums(vectors, clicks.places, weights)
        user: Tensor = pooled + self.mix(pooled)
        return user[:, None]
