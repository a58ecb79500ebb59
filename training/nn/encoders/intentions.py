"""Multi-CLRec's encoder (Zhou et al., KDD 2021): a vector for each of the intentions that items are routed to."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.batches import Batch
from ...data.vocabulary import NONE, Vocabulary
from ...settings import parts
from ..lookups import by_length
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .encoder import MASKED, Encoder
from .pooling import recency

MOST_INTENTIONS = 64


def with_intention_count(part: parts.Intentions, vocabulary: Vocabulary) -> parts.Intentions:
    """With what was left open settled, so that a model keeps its shape as the catalogue grows."""
    if part.count:
        return part
    category = part.category or next(iter(vocabulary.fields), None)
    categories = vocabulary.distinct_values(category) if category else len(vocabulary)
    return part.model_copy(update={"count": max(2, min(MOST_INTENTIONS, math.isqrt(categories)))})


class Intentions(Encoder):
    def __init__(self, part: parts.Intentions, width: int, history: int, temperature: float) -> None:
        super().__init__()
        self.count, self.auxiliary = part.count or MOST_INTENTIONS, part.auxiliary
        self.served, self.category, self.temperature = min(part.served, self.count), part.category, temperature
        self.prototypes = nn.Parameter(torch.randn(self.count, width) / width**0.5)
        # Each MLP takes two vectors side by side. The second is learned, so it enters as a bias of the hidden layer.
        self.attention_in, self.attention_out = nn.Linear(width, width), nn.Linear(width, 1, bias=False)
        self.positions, self.recency = nn.Parameter(torch.zeros(history, width)), recency(history)
        self.mix_in, self.mix_out = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.offsets = nn.Parameter(torch.randn(self.count, width) / width)
        self.chooser = nn.Linear(width, width, bias=False)

    def forward(self, history: Tensor, items: ItemTower, users: Tensor | None = None) -> Tensor:
        vectors, weights = self.weighed(history, items)
        return vectors.take_along_dim(weights.topk(self.served, dim=1).indices[:, :, None], dim=1)

    def learn(self, batch: Batch, items: ItemTower) -> tuple[Tensor, Tensor | float]:
        vectors, weights = self.weighed(batch.history, items)
        chosen = torch.zeros_like(weights).scatter(1, weights.argmax(dim=1, keepdim=True), 1.0)
        straight_through = chosen + (weights - weights.detach())
        log_routing = self.log_routing(batch.target, items)
        route = log_routing.argmax(dim=1)
        sharp = F.nll_loss(log_routing, route)
        align = F.cross_entropy((vectors * items.scored(batch.target)[:, None]).sum(dim=2) / self.temperature, route)
        return straight_through[:, None] @ vectors, self.auxiliary * (sharp + align + imbalance(log_routing.exp()))

    def weighed(self, history: Tensor, items: ItemTower) -> tuple[Tensor, Tensor]:
        """Each intention's unit vector [B, H, d], and how much [B, H] the user has it now."""
        clicks = UniqueItems.of(history)
        vectors = items(clicks.items)
        table = torch.cat([vectors, self.attention_in(vectors), self.log_routing(clicks.items, items).exp()], dim=1)

        def pooled(places: Tensor, real: Tensor) -> Tensor:
            width, length = vectors.shape[1], places.shape[1]
            clicked, hidden, routing = F.embedding(places, table).split([width, width, self.count], dim=2)
            logits = self.attention_out((hidden + self.positions[-length:]).tanh())[:, :, 0] + self.recency[-length:]
            attention = logits.masked_fill(~real, MASKED).softmax(dim=1) * real
            sums: Tensor = (routing * attention[:, :, None]).mT @ clicked
            return sums

        sums = by_length(pooled, clicks.places, history != NONE)
        mean = sums.sum(dim=1)  # a click's routing adds up to 1
        intentions = F.normalize(sums + self.mix_out((self.mix_in(sums) + self.offsets).tanh()), dim=2)
        query = F.normalize(mean + self.chooser(mean), dim=1)
        return intentions, ((intentions * query[:, None]).sum(dim=2) / self.temperature).softmax(dim=1)

    def log_routing(self, indices: Tensor, items: ItemTower) -> Tensor:
        """[N, H] for items [N], by their category, or by their whole vector where there is none."""
        category = self.category or next(iter(items.fields), None)
        keys = items.of_field(indices, category) if category and category in items.fields else items(indices)
        cosines = F.normalize(keys, dim=1) @ F.normalize(self.prototypes, dim=1).T
        return (cosines / self.temperature).log_softmax(dim=1)


def imbalance(routing: Tensor) -> Tensor:
    """The divergence of even use from a batch's mean routing [B, H]: 0 when all intentions are used alike."""
    return -(routing.mean(dim=0) * routing.shape[1] + 1e-8).log().mean()
