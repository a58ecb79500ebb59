"""Softmax over a click and its negatives, which fits the log or takes popularity out of it."""

from typing import Any

import torch
from torch import Tensor

from ...data.training_stats import TrainingStats
from ...devices import may_round
from ..encoders.encoder import MASKED
from ..negatives.sampler import Negatives, Pool
from ..towers import ItemTower
from .loss import Loss, own_scores

FEWEST_ROUNDED = 2**17  # logits, below which converting costs more than bfloat16 saves


class Softmax(Loss):
    """The optimum is log p - debias · log q, for any proposal, with p the click's chance and q its popularity.

    Every logit, the click's too, gets debias · log q - log proposal. Where negatives are clicks and debias is 1
    the two cancel, which is CLRec. With debias 0 it is sampled softmax.
    """

    log_popularity: Tensor  # [M]

    def __init__(self, debias: float, items: int) -> None:
        super().__init__()
        self.debias = debias
        self.register_buffer("log_popularity", torch.zeros(items), persistent=False)

    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        # An item that only a sampler reaches needs a finite value too.
        self.log_popularity.copy_((stats.targets.clamp_min(1) / stats.targets.sum()).log())

    def forward(self, users: Tensor, negatives: Negatives) -> Tensor:
        return self.by_row(users, negatives).mean()

    def by_row(self, users: Tensor, negatives: Negatives) -> Tensor:
        """[B]. A user's best vector answers for the click, and all of them for the negatives."""
        log_proposal = self.log_popularity if negatives.log_proposal is None else negatives.log_proposal

        def correction(items: Tensor) -> Tensor:
            return self.debias * self.log_popularity[items] - log_proposal[items]

        own = own_scores(users, negatives.clicked) + correction(negatives.target)[:, None]
        masses = [_log_mass(users, pool, correction(pool.items)) for pool in negatives.pools]
        if negatives.log_proposal is not None:
            masses.append(own)
        return torch.cat(masses, dim=1).logsumexp(dim=1) - own.amax(dim=1)


class Ipw(Softmax):
    """The likelihood loss with each row weighted by 1 / q, at most `clip` times the mean, and scaled to mean 1."""

    weights: Tensor  # [M]

    def __init__(self, clip: float | None, items: int) -> None:
        super().__init__(0, items)
        self.clip = clip or torch.inf
        self.register_buffer("weights", torch.zeros(items), persistent=False)

    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        super().prepare(stats, items)
        weights = ((-self.log_popularity).exp() / stats.targets.count_nonzero()).clamp_max(self.clip)
        self.weights.copy_(weights * stats.targets.sum() / (weights * stats.targets).sum())

    def forward(self, users: Tensor, negatives: Negatives) -> Tensor:
        return (self.weights[negatives.target] * self.by_row(users, negatives)).mean()


def _log_mass(users: Tensor, pool: Pool, corrections: Tensor) -> Tensor:
    """[B, K]: the logarithm of the sum of exp(logit) over a pool."""
    offsets = corrections + pool.copies.log().clamp_min(MASKED)
    if pool.is_shared:
        return log_partition(users.flatten(0, 1), pool.vectors, offsets).view(users.shape[:2])
    return (pool.scores(users) + pool.by_row(offsets)[:, None]).logsumexp(dim=2)


def log_partition(queries: Tensor, keys: Tensor, offsets: Tensor) -> Tensor:
    """[B]: logsumexp of queries [B, d] · keys [C, d] + offsets [C]."""
    total: Tensor = _LogPartition.apply(queries, keys, offsets)  # type: ignore[no-untyped-call]
    return total


class _LogPartition(torch.autograd.Function):
    """Most of a step's time goes on this [B, C] matrix. Autograd would make five of them, and this makes one."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, offsets: Tensor) -> Tensor:
        if may_round() and len(queries) * len(keys) >= FEWEST_ROUNDED:
            # Offsets that are common to all would only cost precision.
            queries, keys, shift = queries.bfloat16(), keys.bfloat16(), offsets.amax()
        else:
            shift = offsets.new_zeros(())
        weights = torch.addmm((offsets - shift).to(keys.dtype), queries, keys.T)
        highest = weights.amax(dim=1, keepdim=True)
        total = weights.sub_(highest).exp_().sum(dim=1, keepdim=True).to(offsets.dtype)
        context.save_for_backward(queries, keys, weights, total)
        return (highest + total.log())[:, 0] + shift

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        queries, keys, weights, total = context.saved_tensors
        scale = gradient[:, None] / total
        for_queries, for_keys, _ = context.needs_input_grad
        return (
            weights @ keys * scale if for_queries else None,
            (weights.T @ (queries * scale).to(weights.dtype)).to(scale.dtype) if for_keys else None,
            None,
        )
