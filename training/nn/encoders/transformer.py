"""A causal Transformer over the history, after SASRec (Kang and McAuley, 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.batches import Batch, Windows
from ...data.vocabulary import NONE
from ...settings import parts
from ..lookups import by_length
from ..towers import ItemTower, feed_forward
from ..unique_items import UniqueItems
from .encoder import MASKED, Encoder


class Transformer(Encoder):
    def __init__(self, part: parts.Transformer, width: int, history: int) -> None:
        super().__init__()
        self.stack = CausalStack(part, width, history)

    def forward(self, history: Tensor, items: ItemTower, users: Tensor | None = None) -> Tensor:
        clicks = UniqueItems.of(history)
        vectors = items(clicks.items)
        return by_length(
            lambda places, real: self.stack(F.embedding(places, vectors), real)[:, -1:], clicks.places, history != NONE
        )

    def learn(self, batch: Batch, items: ItemTower) -> tuple[Tensor, Tensor | float]:
        if not isinstance(batch, Windows):
            return super().learn(batch, items)
        states = self.stack(items(batch.history.flatten()).unflatten(0, batch.history.shape), batch.history != NONE)
        return states.flatten(0, 1).index_select(0, batch.places)[:, None], 0.0


class CausalStack(nn.Module):
    """Attention knows only how far apart two clicks are, so a user may begin anywhere in a row."""

    def __init__(self, part: parts.Attention, width: int, history: int) -> None:
        super().__init__()
        self.dropout = part.dropout
        self.entry, self.exit = nn.LayerNorm(width), nn.LayerNorm(width)
        self.blocks = nn.ModuleList(_Block(part, width, history) for _ in range(part.layers))

    def forward(self, vectors: Tensor, real: Tensor) -> Tensor:
        """States [B, T, d] from vectors [B, T, d]. A click sees those before it, back to a gap in real [B, T]."""
        steps = torch.arange(real.shape[1], device=real.device)
        distance, runs = steps[:, None] - steps, (~real).cumsum(dim=1)
        visible = (runs[:, :, None] == runs[:, None]) & (distance > 0) & real[:, None] | (distance == 0)
        mask = ~visible[:, None] * MASKED
        states = _dropped(self.entry(vectors * real[:, :, None]), self.dropout * self.training)
        for block in self.blocks:
            states = block(states, mask, distance.clamp_min(0))
        normal: Tensor = self.exit(states)
        return normal


class _Block(nn.Module):
    def __init__(self, part: parts.Attention, width: int, history: int) -> None:
        super().__init__()
        self.dropout = part.layer_dropout
        self.before_attention, self.before_mix = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.merge, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width), feed_forward(width)
        # From a head that starts with no regard for distance to one that looks at the latest clicks.
        slopes = torch.arange(part.heads) / max(1, part.heads - 1)
        self.nearness = nn.Parameter(-slopes[:, None] * torch.arange(1, history + 1).log())

    def forward(self, states: Tensor, mask: Tensor, distance: Tensor) -> Tensor:
        heads, chance = len(self.nearness), self.dropout * self.training
        projected = self.project(self.before_attention(states)).unflatten(2, (3, heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        nearness = self.nearness.index_select(1, distance.flatten()).unflatten(1, distance.shape)
        weights = (queries / keys.shape[-1] ** 0.5 @ keys.mT + (mask + nearness)).softmax(dim=-1)
        states = states + _dropped(self.merge((weights @ values).transpose(1, 2).flatten(2)), chance)
        return states + _dropped(self.mix(self.before_mix(states)), chance)


def _dropped(values: Tensor, chance: float) -> Tensor:
    return F.dropout(values, chance) if chance else values
