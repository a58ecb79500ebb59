"""User towers: from the vectors of a history to the user's vectors."""

import torch
from torch import Tensor, nn


class AttentionPooling(nn.Module):
    """A weighted mean of the history, by each click's item and how far back it lies, then an MLP."""

    def __init__(self, width: int, history: int) -> None:
        super().__init__()
        self.salience = nn.Linear(width, 1, bias=False)
        # Learned, from a start that favours the latest clicks as 1 / √(clicks ago).
        self.recency = nn.Parameter(-0.5 * torch.arange(history, 0, -1).log())
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, clicks: Tensor, real: Tensor) -> Tensor:
        """[B, 1, d] from clicks [B, T, d] and the mask [B, T] of those that are not padding."""
        logits = self.salience(clicks).squeeze(2) + self.recency
        weights = logits.masked_fill(~real, -1e4).softmax(dim=1) * real
        pooled = weights[:, None] @ clicks
        return pooled + self.mix(pooled)  # type: ignore[no-any-return]
