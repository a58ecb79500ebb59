"""Pointwise and pairwise learning from a preferred item and another: MP2 (Wang et al., 2022) and its baselines."""

from copy import deepcopy
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from ...data.training_stats import TrainingStats
from ...settings import parts
from ..lookups import LARGE, is_large
from ..negatives import Negatives
from ..towers import ItemTower
from .loss import Loss, own_scores


class Preference(Loss):
    """The served tower takes the pairwise term. The labels go to it too, or to a second tower, or to a slow copy."""

    steps: Tensor

    def __init__(self, part: parts.Preference, point_tower: ItemTower) -> None:
        super().__init__()
        self.part, self.momentum = part, part.momentum
        self.register_buffer("steps", torch.zeros((), dtype=torch.long))
        self.tower = None if part.point_tower == "same" else point_tower
        if part.point_tower == "momentum":
            self.tower = deepcopy(point_tower).requires_grad_(False)

    @torch.no_grad()
    def prepare(self, stats: TrainingStats, items: ItemTower) -> None:
        if self.tower is None:
            return
        if self.part.point_tower == "own":
            self.tower.wake(items.ids.any(dim=1))
            return
        # The copy must forget its start well within a short run.
        self.momentum = max(0.0, min(self.part.momentum, 1 - 10 / max(1, stats.steps)))
        for slow, fast in (self.tower.ids, items.ids), (self.tower.values, items.values):
            is_unset = ~slow.any(dim=1)
            slow[is_unset] = fast[is_unset]

    def forward(self, users: Tensor, negatives: Negatives) -> Tensor:
        (pool,) = negatives.pools
        preferred, others = _scores(users, negatives)
        pair = F.softplus(others - preferred)
        labelled = negatives
        if self.tower is not None:
            second = replace(pool, vectors=self.tower.scored(pool.items))
            labelled = replace(negatives, clicked=self.tower.scored(negatives.target), pools=(second,))
            preferred, others = _scores(users, labelled)
        first_label, second_label = (1, 0) if negatives.labels is None else negatives.labels.split(1, dim=1)
        point = F.softplus(preferred) - first_label * preferred + F.softplus(others) - second_label * others
        if self.part.point_tower == "momentum":
            point = point * steadiness(negatives, labelled)
        copies = pool.by_row(pool.copies)
        losses = (self.part.pointwise * point + self.part.pairwise * pair) * copies
        return (losses.sum(dim=1) / copies.sum(dim=1)).mean()

    @torch.no_grad()
    def after_step(self, items: ItemTower) -> None:
        if self.tower is None or self.part.point_tower != "momentum":
            return
        self.steps += 1
        for slow, fast in zip(self.tower.parameters(), items.parameters(), strict=True):
            # A large table follows a slice at a time, each row by as much as it has missed.
            turns = len(fast) // LARGE if is_large(fast) else 1
            rows = slice(int(self.steps) % turns, None, turns) if turns > 1 else ...
            slow[rows].lerp_(fast[rows], 1 - self.momentum**turns)


def _scores(users: Tensor, negatives: Negatives) -> tuple[Tensor, Tensor]:
    """[B, 1] and [B, C]"""
    return own_scores(users, negatives.clicked).amax(dim=1, keepdim=True), negatives.pools[0].scores(users).amax(dim=1)


@torch.no_grad()
def steadiness(fast: Negatives, slow: Negatives) -> Tensor:
    """[B, C]: 1 where both items' vectors are the same in the two towers, and less the more they have moved."""
    pool = fast.pools[0]
    others = pool.by_row((pool.vectors - slow.pools[0].vectors).abs().mean(dim=-1))
    return (-(fast.clicked - slow.clicked).abs().mean(dim=1, keepdim=True) - others).exp()
