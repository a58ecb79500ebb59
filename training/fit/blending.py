"""Fit a blend's combiner on held-out clicks, which none of its members has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ..data.vocabulary import NONE
from ..evaluation.clipping import MOST_CORRECTION
from ..evaluation.evaluator import Evaluator
from ..nn.combiner import Combiner
from ..recipes.model import Model
from ..scorers.blend import Blend, stacked, starting_combiner
from ..scorers.user_items import UserItems
from ..settings.correction import Correction
from ..settings.evidence import LOGGED, WEIGHT_FLOORS, WEIGHTED

LIST_LENGTH = 50  # that the shortlists are drawn for, whatever `candidates.k` is
MOST_LISTS = 20_000  # of one panel
PASSES, FEWEST_STEPS, MOST_STEPS, LISTS_PER_STEP = 25, 60, 300, 64
LEARNING_RATE, WARM_UP_STEPS = 0.03, 10
PRIOR_PRECISION = 15  # of the weights, in clicks. It holds a combiner with few of them to where it started
GAP = -1e9


@dataclass(frozen=True)
class Example:
    """A shortlist that holds one of its user's held-out clicks."""

    signals: Tensor  # [C, F]
    clicks: Tensor  # [C]
    offsets: Tensor  # [C] added to the scores while they are learned, and never served


def fitted_combiners(model: Model, panels: Sequence[Evaluator], evidence: str) -> list[Combiner]:
    """One for each panel, which has learned from it and those before it. The model has seen none of their clicks."""
    examples: list[Example] = []
    combiners = []
    for panel in panels:
        examples += _examples(replace(model, combiner=unfitted_combiner(model)), panel, evidence)
        combiners.append(_fitted(unfitted_combiner(model), examples, model.settings.seed))
    return combiners


def unfitted_combiner(model: Model) -> Combiner:
    return starting_combiner(model.click_towers is not None, model.settings.seed)


def _examples(model: Model, held_out: Evaluator, evidence: str) -> list[Example]:
    """The evidence decides what is learned, or counts of biased clicks would undo the towers' debiasing.

    Under `random`, only clicks on randomly shown items count. Under `impressions`, an item's impressions explain as
    much of its clicks as they can before the signals do, which weighs as inverse propensities do, with less noise.
    """
    every = 1 + (len(held_out.panel) - 1) // MOST_LISTS
    if not every:
        return []
    sample = held_out.panel.take(np.arange(0, len(held_out.panel), every))
    held_out = replace(held_out, panel=sample, rule=replace(held_out.rule, k=LIST_LENGTH))
    targets, size = held_out.targets, len(model.vocabulary)
    if WEIGHTED[evidence] not in targets.weights:
        return []
    blend, queries = held_out.scorer(model, Correction(0, held_out.best_half_life(evidence))), held_out.queries(model)
    assert isinstance(blend, Blend)
    is_counted = (targets.weights[WEIGHTED[evidence] if evidence == "random" else LOGGED] > 0) & (targets.items != NONE)
    offsets = np.zeros(size, np.float32)
    if evidence == "impressions" and held_out.exposure:
        offsets[:] = np.log(held_out.exposure["impressions"].clip(WEIGHT_FLOORS["impressions"] / MOST_CORRECTION))
    asked, examples = np.flatnonzero(queries.has_clicks), []
    for rows, shortlist in blend.shortlists(queries.take(asked), LIST_LENGTH):
        events, owners = targets.events_of(asked[rows])
        events, owners = events[is_counted[events]], owners[is_counted[events]]
        (clicks,) = UserItems.summed(len(rows), owners, targets.items[events], [np.ones(len(events))]).at(
            shortlist.items
        )
        signals, widths = stacked(shortlist.signals, blend.combiner.signals), (shortlist.items != NONE).sum(axis=1)
        for row in np.flatnonzero(clicks.any(axis=1)):
            own = row, slice(widths[row])
            parts = signals[:, *own].T.copy(), clicks[own].copy(), offsets[shortlist.items[own]]
            examples.append(Example(*map(torch.from_numpy, parts)))
    return examples


def _fitted(combiner: Combiner, examples: Sequence[Example], seed: int) -> Combiner:
    """By a softmax over each shortlist."""
    if not examples:
        return combiner
    combiner.standardise(torch.cat([example.signals for example in examples[:: 1 + len(examples) // 1000]]).T)
    size, total = min(LISTS_PER_STEP, len(examples)), float(sum(example.clicks.sum() for example in examples))
    steps = min(MOST_STEPS, max(FEWEST_STEPS, PASSES * len(examples) // size))
    optimiser, rng = torch.optim.Adam(combiner.parameters()), np.random.default_rng(seed)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, (step + 1) / WARM_UP_STEPS) * (1 - step / steps)
        batch = [examples[place] for place in rng.choice(len(examples), size, replace=False)]
        signals = pad_sequence([example.signals for example in batch], batch_first=True).permute(2, 0, 1)
        clicks = pad_sequence([example.clicks for example in batch], batch_first=True)
        offsets = pad_sequence([example.offsets for example in batch], batch_first=True, padding_value=GAP)
        surprise = F.cross_entropy(combiner(signals) + offsets, clicks, reduction="sum") * len(examples) / size
        optimiser.zero_grad()
        ((surprise + PRIOR_PRECISION * combiner.penalty()) / total).backward()
        optimiser.step()
    return combiner
