"""u2u: two random halves of one history should lie closer than halves of different users'."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...data.vocabulary import NONE
from ...settings import parts
from ..encoders.encoder import MASKED, user_directions
from .task import Encoded, Task, mean_where


class U2U(Task):
    def __init__(self, part: parts.U2U) -> None:
        super().__init__(part.weight)
        self.temperature = part.temperature

    def forward(self, encoded: Encoded, progress: Tensor) -> Tensor:
        batch = encoded.batch
        first, second = user_directions(encoded.encoder(torch.cat(halves(batch.history)), encoded.items)).chunk(2)
        own = torch.arange(len(first), device=first.device)
        usable = (batch.history != NONE).sum(dim=1) >= 2
        is_negative = (batch.user[:, None] != batch.user) & usable[:, None] & usable
        logits = (first @ second.T / self.temperature).masked_fill(~is_negative & (own[:, None] != own), MASKED)
        losses = F.cross_entropy(logits, own, reduction="none") + F.cross_entropy(logits.T, own, reduction="none")
        return mean_where(losses / 2, usable)


def halves(history: Tensor) -> tuple[Tensor, Tensor]:
    """Two histories [B, T] that share out the clicks of one at random, each in order and padded on the left."""
    real = history != NONE
    turns = (torch.rand(history.shape, device=history.device) + ~real).argsort(dim=1).argsort(dim=1)
    is_first = turns < real.sum(dim=1, keepdim=True) // 2

    def kept(mask: Tensor) -> Tensor:
        return history.masked_fill(~mask, NONE).gather(1, mask.byte().argsort(dim=1, stable=True))

    return kept(is_first), kept(real & ~is_first)
