"""Fine-tuning: bring trained weights up to date with a short pass over the clicks that they have not seen."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.batches import Batch, Pairs
from ..data.examples import Examples
from ..data.shards import Selection
from ..data.training_stats import TrainingStats
from ..data.vocabulary import NONE
from ..errors import TrainingError
from ..evaluation.intervals import Ratio, paired_interval
from ..nn.losses.loss import own_scores
from ..recipes import Recipe
from ..recipes.model import Model
from ..retrieval.scoring import affinity, block_size
from .checkpoints import Checkpoints
from .corpus import Corpus
from .trainer import Curve, train_further

FULL_STEPS, MOST_PASSES = 300, 4
ONE_USER_IN = 20
MOST_EXAMPLES_CHECKED = 20_000
FEWEST_USERS_CHECKED = 30
MOST_ITEMS_RANKED = 2**15
# Without a margin, a pass that changes nothing would fail one run in forty by chance.
TOLERATED_SHARE = 0.9
ON_CLICKS = "mrr", "the mean reciprocal rank of the next click"
ON_PAIRS = "pair_accuracy", "the share of pairs in the right order"


@dataclass(frozen=True)
class FineTuned:
    curve: Curve
    metrics: dict[str, float]


def fine_tune(
    model: Model,
    corpus: Corpus,
    since: int,
    turn: int,
    label: str,
    checkpoints: Checkpoints | None = None,
    topped_up_until: int | None = None,
) -> FineTuned:
    """Train in place on the examples from `since` (microseconds), and fail if that did clear harm.

    One user in twenty is left out to check on. `turn` picks them, so that they differ from day to day.

    A short pass ends before the optimiser has warmed up, and so hardly learns the newest clicks. Given where the
    examples end, it is topped up towards FULL_STEPS with the days before them, and then with more passes.
    """
    if model.network is None:
        return FineTuned([], {})

    def is_left_out(draws: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.asarray(draws % ONE_USER_IN == turn % ONE_USER_IN)

    settings, network = model.settings, model.network
    selection, passes = Selection(since, users=lambda draws: ~is_left_out(draws)), settings.catch_up_epochs
    recent = _unseen(model, corpus, selection)
    if topped_up_until and 0 < passes * recent.steps < FULL_STEPS:
        span = (topped_up_until - since) * FULL_STEPS // (passes * recent.steps)
        recent = _unseen(model, corpus, replace(selection, since=topped_up_until - span))
        passes = max(passes, min(MOST_PASSES, round(FULL_STEPS / recent.steps)))
    left_out = corpus.examples(
        model, Selection(since, users=is_left_out), "pairs" if settings.needs_pairs else "clicks"
    )
    # The share of exposure that the loss takes out goes back in, as the check is on logged clicks.
    popularity = (1 if settings.has_own_prior else settings.towers.native_strength) * (recent.counts + 1).log()
    ranked = recent.counts.argsort(descending=True, stable=True)[:MOST_ITEMS_RANKED]
    before = _accuracy(network, left_out, popularity, ranked)
    curve = _pass(network, model, corpus, recent, passes, label, checkpoints)
    if len(before.earned) < FEWEST_USERS_CHECKED:
        return FineTuned(curve, {})
    after = _accuracy(network, left_out, popularity, ranked)
    key, measure = ON_PAIRS if settings.needs_pairs else ON_CLICKS
    if paired_interval(after, before, TOLERATED_SHARE)[1] < 0:
        raise TrainingError(
            f"{label} made the model worse: on {len(after.earned):,} users left out of it, {measure} "
            f"fell from {before.value:.4f} to {after.value:.4f}. Lower its learning_rate or catch_up_epochs."
        )
    return FineTuned(curve, {f"catch_up_{key}_before": before.value, f"catch_up_{key}_after": after.value})


def pass_over(model: Model, corpus: Corpus, unseen: Selection, label: str, checkpoints: Checkpoints | None) -> Curve:
    """The pass of `fine_tune` without its check, and so on all users."""
    if model.network is None or unseen.since >= unseen.until:
        return []
    recent = _unseen(model, corpus, unseen)
    return _pass(model.network, model, corpus, recent, model.settings.catch_up_epochs, label, checkpoints)


def _unseen(model: Model, corpus: Corpus, selection: Selection) -> Examples:
    # Item biases and shrunken ids weigh the whole window's counts, and a pass over its end alone would forget them.
    return corpus.examples(model, replace(selection, since=0) if model.settings.has_own_prior else selection)


def _pass(
    network: Recipe,
    model: Model,
    corpus: Corpus,
    recent: Examples,
    passes: int,
    label: str,
    checkpoints: Checkpoints | None,
) -> Curve:
    clicks = corpus.examples(model, Selection(until=recent.selection.since)).clicks + recent.clicks
    steps = passes * recent.steps
    return train_further(
        network, recent, TrainingStats(recent.counts, clicks, steps, corpus.mutual_information), label, checkpoints
    )


@torch.no_grad()
def _accuracy(network: Recipe, examples: Examples, popularity: Tensor, ranked: Tensor) -> Ratio:
    if (learned := network.log_prior()) is not None:
        popularity = popularity + learned
    vectors, size = network.item_vectors(ranked), block_size(len(ranked), examples.device)
    columns = torch.full_like(popularity, NONE, dtype=torch.long)
    columns[ranked] = torch.arange(len(ranked), device=ranked.device)

    def by_example(batch: Batch) -> Tensor:
        """[B] whether a pair is in order, or a click's reciprocal rank among the most clicked items."""
        users = network.user_vectors(batch.history, batch.user)
        own = own_scores(users, network.item_vectors(batch.target)).amax(dim=1)
        if isinstance(batch, Pairs):
            return ((own - own_scores(users, network.item_vectors(batch.other)).amax(dim=1)).sign() + 1) / 2
        # In place, and so as floats, which add up several times faster than booleans.
        is_ahead = affinity(users, vectors).add_(popularity[ranked]).ge_((own + popularity[batch.target])[:, None])
        itself = is_ahead.gather(1, columns[batch.target, None].clamp_min(0))[:, 0] * (columns[batch.target] != NONE)
        return (1 + is_ahead.sum(dim=1) - itself).reciprocal()

    users, accuracies = [torch.zeros(0, dtype=torch.long)], [torch.zeros(0)]
    for shard in examples.shards():
        # Evenly spaced, since a few users could otherwise fill the sample with their pairs.
        chosen = torch.arange(0, len(shard), 1 + len(examples) // MOST_EXAMPLES_CHECKED, device=examples.device)
        for start in range(0, len(chosen), size):
            batch = shard.batch(chosen[start : start + size], network.settings.history)
            accuracies.append(by_example(batch).cpu())
            users.append(batch.user.cpu())
    owners = torch.cat(users).unique(return_inverse=True)[1].numpy()
    earned = np.bincount(owners, torch.cat(accuracies).numpy())
    return Ratio(earned.astype(np.float64), np.bincount(owners).astype(np.float64))
