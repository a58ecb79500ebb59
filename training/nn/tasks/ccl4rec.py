"""After CCL4Rec (Zhang et al., 2022): views of a history with clicks swapped out, ordered by their hardness.

The scores, the hardness, the three contrasts and the easy-to-hard order follow a summary of the paper. The
bilinear form, the scaling, the schedule, the hinges and the defaults are reconstructed.
"""

import math

import torch
from torch import Tensor

from ...data.training_stats import TrainingStats
from ...data.vocabulary import NONE
from ...settings import parts
from ..encoders import Pooling
from ..encoders.encoder import MASKED, user_directions
from ..negatives.drawn import Proposal
from ..towers import ItemTower
from ..unique_items import UniqueItems
from .task import Encoded, Task, mean_where


class CCL4Rec(Task):
    def __init__(self, part: parts.CCL4Rec, items: int) -> None:
        super().__init__(part.weight)
        self.part, self.proposal = part, Proposal(items)

    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        self.proposal.weigh(stats.clicks)

    def forward(self, encoded: Encoded, progress: Tensor) -> Tensor:
        assert isinstance(encoded.encoder, Pooling)
        history, substitutes = encoded.batch.history, self.proposal.draw(self.part.substitutes)
        real = history != NONE
        with torch.no_grad():
            clicks = UniqueItems.of(history)
            clicked = encoded.items(clicks.items), clicks.places, real
            importance = encoded.encoder.importance(*clicked)
            relatedness = encoded.encoder.relatedness(*clicked, encoded.items(substitutes))
        positive, negative = (
            self.views(history, substitutes, sign * importance, sign * relatedness, progress) for sign in (-1, 1)
        )
        views = torch.cat([positive[0], negative[0]], dim=1)
        vectors = user_directions(encoded.encoder(views.flatten(0, 1), encoded.items)).unflatten(0, views.shape[:2])
        distances = 1 - (vectors * user_directions(encoded.users)[:, None]).sum(dim=2)
        return ordering_loss(distances, torch.cat([positive[1], negative[1]], dim=1), real.any(dim=1), self.part.margin)

    def views(
        self, history: Tensor, substitutes: Tensor, importance: Tensor, relatedness: Tensor, progress: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Views [B, V, T] that swap clicks by their importance [B, T], and the hardness [B, V] of each.

        Substitutes [Z] are drawn against their relatedness [B, Z] as training begins, and by it as training ends.
        """
        real, inside = history != NONE, (history[:, :, None] == substitutes).any(dim=1)
        most = min(math.ceil(self.part.share * history.shape[1]), len(substitutes))
        wanted = (self.part.share * real.sum(dim=1).double() - 1e-9).ceil().minimum((~inside).sum(dim=1))
        made = (torch.arange(most, device=history.device) < wanted[:, None])[:, None]
        importance = importance.masked_fill(~real, MASKED)
        places = _without_replacement(importance, self.part.views, most)
        picks = _without_replacement(
            ((2 * progress - 1) * relatedness).masked_fill(inside, MASKED), self.part.views, most
        )

        def chances(logits: Tensor, drawn: Tensor) -> Tensor:
            return logits.softmax(dim=1).gather(1, drawn.flatten(1)).view_as(drawn)

        hardness = chances(importance, places) * chances(relatedness.masked_fill(inside, MASKED), picks) * made
        views = history[:, None].expand(-1, self.part.views, -1)
        swapped = torch.where(made, substitutes[picks], views.gather(2, places))
        return views.scatter(2, places, swapped), hardness.sum(dim=2)


def _without_replacement(logits: Tensor, times: int, count: int) -> Tensor:
    """[B, times, count] draws from softmax(logits [B, N]), by Gumbel's trick."""
    uniform = torch.rand(len(logits), times, logits.shape[1], device=logits.device).clamp_min(1e-20)
    return (logits[:, None] - (-uniform.log()).log()).topk(count, dim=2).indices


def ordering_loss(distances: Tensor, hardness: Tensor, usable: Tensor, margin: float) -> Tensor:
    """The three hinges over distances and hardness [B, 2V], positives first, for the usable rows [B].

    Negatives lie beyond positives, harder positives lie farther than easier ones, and harder negatives nearer.
    """
    positive, negative = distances.chunk(2, dim=1)
    rows = usable[:, None, None]
    loss = mean_where((positive[:, :, None] - negative[:, None] + margin).relu(), rows)
    for signed, raw in zip((-positive, negative), hardness.chunk(2, dim=1), strict=True):
        scaled = raw / raw.amax(dim=1, keepdim=True).clamp_min(1e-20)
        harder = scaled[:, :, None] - scaled[:, None]
        loss = loss + mean_where((signed[:, :, None] - signed[:, None] + margin * harder).relu(), rows & (harder > 0))
    return loss
