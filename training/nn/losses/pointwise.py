"""Learn the click rate from everything that a user was shown.

Comparing a click with the same user's other impressions takes out targeted exposure too, which no
propensity of the item can.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.training_stats import TrainingStats
from ...settings import parts
from ..lookups import is_large
from ..negatives import Negatives
from ..towers import ItemTower
from .loss import Loss, own_scores

PLACES = 64
# Adam moves every parameter at one rate, and a logit's biases have much farther to go than an embedding's entries.
GAIN = 8.0


class Pointwise(Loss):
    """logit = a · score + c + the item's bias + the place's bias. The item's bias is served as the log prior."""

    keyed_by = {"item_terms": "ids"}
    counts: Tensor  # [M] of impressions

    def __init__(self, part: parts.Pointwise, items: int) -> None:
        super().__init__()
        self.part, self.impressions = part, 1
        self.log_scale = nn.Parameter(torch.zeros(()))
        self.offset = nn.Parameter(torch.zeros(()))
        self.item_terms, self.place_terms = nn.Parameter(torch.zeros(items)), nn.Parameter(torch.zeros(PLACES))
        self.register_buffer("counts", torch.ones(items), persistent=False)

    @torch.no_grad()
    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        self.impressions = int(stats.targets.sum())
        self.counts.copy_(stats.targets)
        if not self.offset:
            clicks = int(stats.clicks.sum())
            self.offset.fill_(math.log((clicks + 1) / (max(0, self.impressions - clicks) + 1)) / GAIN)

    def scale(self) -> Tensor:
        return (GAIN * self.log_scale).exp()

    def log_prior(self) -> Tensor:
        return GAIN * self.item_terms

    def forward(self, users: Tensor, negatives: Negatives) -> Tensor:
        assert negatives.labels is not None
        assert negatives.places is not None
        places = self.place_terms.gather(0, negatives.places.clamp(0, PLACES - 1))
        biases = self.log_prior().gather(0, negatives.target) + GAIN * (self.offset + places)
        loss = F.binary_cross_entropy_with_logits(
            own_scores(users, negatives.clicked).amax(dim=1) + biases, negatives.labels
        )
        return loss + self.part.shrink_terms / 2 * self.log_prior().square().sum() / self.impressions

    def penalty(self, items: ItemTower, shown: Tensor) -> Tensor:
        """A normal prior that holds a rarely shown item to what its features say.

        A large table is not read whole: each of the batch's impressions [B] pays its share of its item's part.
        """
        if is_large(items.ids):
            return self.part.shrink_ids / 2 * (items.of_ids(shown).square().sum(dim=1) / self.counts[shown]).mean()
        return self.part.shrink_ids / 2 * items.ids.square().sum() / self.impressions
