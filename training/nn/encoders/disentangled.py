"""Several intents from one Transformer, after DSS (Ma et al., KDD 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.vocabulary import NONE
from ...settings import parts
from ..lookups import by_length
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .encoder import MASKED, Encoder
from .transformer import CausalStack

PAST, FUTURE = 0, 1


class Disentangled(Encoder):
    def __init__(self, part: parts.Disentangled, width: int, history: int) -> None:
        super().__init__()
        self.scale = width**-0.5
        self.stack = CausalStack(part, width, history)
        self.prototypes = nn.Parameter(torch.randn(part.intents, width) * self.scale)
        self.offsets = nn.Parameter(torch.randn(2, part.intents, width) * self.scale)  # for the past and the future
        self.positions = nn.Parameter(torch.randn(history, width) * self.scale)
        self.query_offset = nn.Parameter(torch.zeros(width))
        self.key = nn.Linear(width, width)
        self.norms = nn.ModuleDict(
            {name: nn.LayerNorm(width) for name in ("state", "prototype", "key", "query", "out")}
        )

    def forward(self, history: Tensor, items: ItemTower, users: Tensor | None = None) -> Tensor:
        """φ / √d, so that a plain inner product is the paper's score."""
        return self.intents(history, items, PAST).mul(self.scale)

    def intents(self, history: Tensor, items: ItemTower, side: int) -> Tensor:
        """φ [B, K, d] of a past, or of a reversed future, [B, T]."""
        clicks = UniqueItems.of(history)
        vectors, prototypes = items(clicks.items), self.norms["prototype"](self.prototypes)

        def pooled(places: Tensor, real: Tensor) -> Tensor:
            states: Tensor = self.stack(F.embedding(places, vectors), real)
            routing: Tensor = (self.norms["state"](states) @ prototypes.T * self.scale).softmax(dim=2)
            placed = states + self.positions[-places.shape[1] :]
            keys, query = self.norms["key"](placed), self.norms["query"](placed[:, -1:] + self.query_offset)
            logits: Tensor = ((keys + self.key(keys).relu()) * query).sum(dim=2) * self.scale
            attention = logits.masked_fill(~real, MASKED).softmax(dim=1) * real
            return (routing * attention[:, :, None]).mT @ states

        intents: Tensor = self.norms["out"](self.offsets[side] + by_length(pooled, clicks.places, history != NONE))
        return intents
