"""The default encoder: cheap, and strong on short histories."""

import torch
from torch import Tensor, nn

from ...data.vocabulary import NONE
from ...settings import parts
from ..lookups import row_products, weighted_sums
from ..towers import ItemTower, feed_forward
from ..unique_items import UniqueItems
from .encoder import MASKED, Encoder


def recency(history: int) -> nn.Parameter:
    """Attention logits [T] by place, learned from a start that favours the latest clicks as 1 / √(clicks ago)."""
    return nn.Parameter(-0.5 * torch.arange(history, 0, -1).log())


class Pooling(Encoder):
    """A weighted mean of the history, by each click's importance and how far back it lies, then an MLP.

    Importance is the item's own or, with self-attention, its mean of (W₁eₜ)·(W₂eⱼ)/√d over the history.
    """

    def __init__(self, part: parts.Pooling, width: int, history: int) -> None:
        super().__init__()
        self.attends_to_itself = part.self_attention
        self.first = nn.Linear(width, width if part.self_attention else 1, bias=False)
        if part.self_attention:
            self.second = nn.Linear(width, width, bias=False)
        self.recency = recency(history)
        self.mix = feed_forward(width)

    def forward(self, history: Tensor, items: ItemTower, users: Tensor | None = None) -> Tensor:
        clicks, real = UniqueItems.of(history), history != NONE
        vectors = items(clicks.items)
        logits = self.importance(vectors, clicks.places, real) + self.recency
        pooled = weighted_sums(vectors, clicks.places, logits.masked_fill(~real, MASKED).softmax(dim=1) * real)
        user: Tensor = pooled + self.mix(pooled)
        return user[:, None]

    def importance(self, vectors: Tensor, places: Tensor, real: Tensor) -> Tensor:
        """[B, T] for the clicks at places [B, T] among vectors [U, d]."""
        if not self.attends_to_itself:
            own: Tensor = self.first(vectors)[:, 0]
            return own.gather(0, places.flatten()).view_as(places)
        query = self.second(_mean(vectors, places, real)) @ self.first.weight
        return row_products(vectors, places, real, query / vectors.shape[1] ** 0.5)

    def relatedness(self, vectors: Tensor, places: Tensor, real: Tensor, others: Tensor) -> Tensor:
        """[B, Z] of each history to items from outside it, others [Z, d]."""
        related: Tensor = self.first(_mean(vectors, places, real)) @ self.second(others).T / vectors.shape[1] ** 0.5
        return related


def _mean(vectors: Tensor, places: Tensor, real: Tensor) -> Tensor:
    return weighted_sums(vectors, places, real / real.sum(dim=1, keepdim=True).clamp_min(1))
