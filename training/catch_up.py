"""Bring judged weights up to date with a short pass over the clicks that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .errors import TrainingError
from .examples import Examples
from .model import Model
from .ratios import Ratio, paired_interval
from .recipes import Recipe
from .trainer import Curve, fit

ONE_USER_IN = 20
MOST_CLICKS_CHECKED = 20_000
FEWEST_USERS_CHECKED = 30
# Without a margin, a pass that changes nothing would fail one run in forty by chance.
TOLERATED_SHARE = 0.9


@dataclass(frozen=True)
class CatchUp:
    curve: Curve
    metrics: dict[str, float]


def catch_up(model: Model, shards: Sequence[Path], since: int, turn: int, label: str) -> CatchUp:
    """Train in place on the clicks from `since` (microseconds), and fail if that did clear harm.

    One user in twenty is left out to check on. `turn` picks them, so that they differ from day to day.
    """
    if model.network is None:
        return CatchUp([], {})

    def is_left_out(draws: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.asarray(draws % ONE_USER_IN == turn % ONE_USER_IN)

    source = shards, model.vocabulary, model.device
    recent = Examples(*source, since=since, users=lambda draws: ~is_left_out(draws))
    left_out = Examples(*source, since=since, users=is_left_out)
    # The share of popularity that the loss takes out goes back in, as the check is on logged clicks.
    popularity = model.settings.native_strength * (recent.counts + 1).log()
    before = _reciprocal_ranks(model.network, left_out, popularity)
    clicks = Examples(*source, until=since).counts + recent.counts
    curve = fit(model.network, recent, clicks, model.settings.catch_up_epochs, label)
    if len(before.earned) < FEWEST_USERS_CHECKED:
        return CatchUp(curve, {})
    after = _reciprocal_ranks(model.network, left_out, popularity)
    if paired_interval(after, before, TOLERATED_SHARE)[1] < 0:
        raise TrainingError(
            f"{label} made the model worse: on {len(after.earned):,} users left out of it, the mean reciprocal "
            f"rank of the next click fell from {before.value:.4f} to {after.value:.4f}. "
            "Lower its learning_rate or catch_up_epochs."
        )
    return CatchUp(curve, {"catch_up_mrr_before": before.value, "catch_up_mrr_after": after.value})


@torch.no_grad()
def _reciprocal_ranks(network: Recipe, examples: Examples, popularity: Tensor) -> Ratio:
    """Of each click among all items, given the clicks before it."""
    items = network.item_vectors(torch.arange(len(popularity), device=examples.device))
    size = max(16, 2**22 // len(items))
    users, reciprocals = [torch.zeros(0, dtype=torch.long)], [torch.zeros(0)]
    budget = MOST_CLICKS_CHECKED
    for shard in examples.shards():
        chosen = shard.targets[:budget]
        budget -= len(chosen)
        for start in range(0, len(chosen), size):
            batch = shard.batch(chosen[start : start + size], network.settings.history)
            scores = (network.user_vectors(batch.history) @ items.T).amax(dim=1) + popularity
            reciprocals.append(1 / (scores >= scores.gather(1, batch.target[:, None])).sum(dim=1).cpu())
            users.append(batch.user.cpu())
    owners = torch.cat(users).unique(return_inverse=True)[1].numpy()
    earned = np.bincount(owners, torch.cat(reciprocals).numpy())
    return Ratio(earned.astype(np.float64), np.bincount(owners).astype(np.float64))
