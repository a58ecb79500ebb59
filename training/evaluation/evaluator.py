"""Tune models' popularity corrections on held-out users, or measure the models on them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from ..data.item_stats import ItemStats
from ..data.item_tables import Exposure
from ..data.queries import Queries, Request
from ..data.vocabulary import NONE, Indices, positions
from ..recipes.model import Model
from ..scorers.scorer import Lists, Scorer
from ..scorers.terms import Terms
from ..settings.correction import Correction
from ..settings.evidence import LOGGED, RATES, TOPS
from ..settings.lists import ListRule
from ..settings.presets import POPULAR
from ..settings.recipe import RecipeSettings
from . import exposure, metrics
from .clipping import corrected
from .intervals import Ratio
from .targets import Hits, Targets
from .tuning import choose_correction, choose_towards_click_rate, corrections_to_try, errors_to_debias

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    lists: Indices  # [U, k]
    ratios: dict[str, Ratio]
    metrics: dict[str, float]
    lorenz: list[float]


@dataclass(frozen=True)
class Tried:
    hits: Hits
    coverage: float
    gini: float


@dataclass(frozen=True)
class Tuned:
    correction: Correction
    tried: dict[Correction, Tried]


@dataclass(frozen=True)
class Evaluator:
    """Held-out users, and all that was known before their clicks. Models must use the items of `item_stats`."""

    panel: pa.Table  # user_id, history, its times, targets, and their weights under each kind of evidence
    item_stats: ItemStats
    rule: ListRule
    exposure: Exposure | None = None  # where the holdout has more than the panel's own clicks

    @cached_property
    def targets(self) -> Targets:
        return Targets.of(self.panel, self.item_stats.vocabulary)

    @cached_property
    def _exposure(self) -> Exposure:
        items = self.targets.items[self.targets.items != NONE]
        return self.exposure or {
            "clicks": np.bincount(items, minlength=len(self.item_stats.vocabulary)).astype(np.float64)
        }

    def tune(
        self, models: Mapping[str, Model], fixed: Mapping[str, Correction], evidence: str, keep_logged: float
    ) -> dict[str, Tuned]:
        """Pick the corrections that are not `fixed`. The baselines among the models set a floor, as does the prior."""
        rate, half_life, tried = RATES[evidence], self.best_half_life(evidence), {}
        for name, model in models.items():
            corrections = corrections_to_try(model.settings, self.item_stats.half_lives, half_life)
            if name not in fixed and len(corrections) > 1:
                log.info("%s: trying %d popularity corrections", name, len(corrections))
            tried[name] = self._sweep(model, [fixed[name]] if name in fixed else corrections)
        hits = {name: {correction: point.hits for correction, point in own.items()} for name, own in tried.items()}

        def best_of(measure: str, is_counted: Callable[[RecipeSettings], bool]) -> Ratio:
            sweeps = [self._priors, *(tried[name] for name, model in models.items() if is_counted(model.settings))]
            return max((point.hits[measure] for own in sweeps for point in own.values()), key=lambda ratio: ratio.value)

        def chosen(settings: RecipeSettings, points: Mapping[Correction, Hits]) -> Correction:
            if evidence == "clicks":
                least = keep_logged * best_of(LOGGED, lambda _: True).value
                baselines = {name: best_of(name, lambda own: own.is_baseline) for name in (LOGGED, *TOPS, rate)}
                return choose_correction(points, rate, least, errors_to_debias(settings), baselines)
            if settings.blend and settings.has_own_prior:
                rival = best_of(rate, lambda own: not own.has_own_prior) if evidence == "impressions" else None
                return choose_towards_click_rate({correction: own[rate] for correction, own in points.items()}, rival)
            return choose_correction(points, rate, 0, errors_to_debias(settings))

        return {name: Tuned(chosen(model.settings, hits[name]), tried[name]) for name, model in models.items()}

    def best_half_life(self, evidence: str) -> float | None:
        """Of the prior on its own."""
        rate = LOGGED if evidence == "clicks" else RATES[evidence]
        return max(self._priors, key=lambda correction: self._priors[correction].hits[rate].value).half_life

    @cached_property
    def _priors(self) -> dict[Correction, Tried]:
        popular = Model.untrained(
            RecipeSettings.model_validate(POPULAR), self.item_stats.vocabulary, torch.device("cpu")
        )
        return self._sweep(popular, [Correction(None, half_life) for half_life in self.item_stats.half_lives])

    def scorer(self, model: Model, *corrections: Correction) -> Scorer:
        return Terms.of(model, self.item_stats, corrections).scorer(model)

    def queries(self, model: Model) -> Queries:
        return Queries.of(Request.of(self.panel, "history"), model.vocabulary, model.device, self.rule)

    def lists(self, model: Model, correction: Correction, explain: bool = False) -> Lists:
        return self.scorer(model, correction).lists(self.queries(model), self.rule.k, explain)

    def measure(self, model: Model, correction: Correction) -> Measured:
        is_blend = model.combiner is not None
        explained, targets = self.lists(model, correction, explain=is_blend), self.targets
        lists = explained.items
        clicks, eligible = self.item_stats.clicks, self.item_stats.eligible
        ranks, listed = targets.ranks(lists), exposure.list_counts(lists, len(clicks))
        counts = listed[eligible]
        ratios = (
            corrected(metrics.accuracy(ranks, targets, self.rule.k), listed, self._exposure)
            | metrics.slices(ranks, targets, clicks, pc.list_value_length(self.panel["history"]).to_numpy())
            | {"average_popularity": exposure.average_popularity(lists, targets, clicks)}
        )
        found = (
            metrics.reported(ratios, targets)
            | exposure.spread(lists, targets.users, eligible)
            | exposure.histogram(counts, clicks[eligible])
            | self.out_of_reach
            | (metrics.member_shares(lists, explained.reasons, ranks, targets) if is_blend else {})
        )
        return Measured(lists, ratios, found, exposure.lorenz(counts))

    @cached_property
    def out_of_reach(self) -> dict[str, float]:
        """The shares of the events that no list could hit: items not yet eligible, and clicks that repeat."""
        targets, size = self.targets, len(self.item_stats.vocabulary) + 1
        is_new = ~np.append(self.item_stats.eligible, False)[targets.items]
        histories = self.panel["history"].combine_chunks()
        seen = positions(histories.flatten(), self.item_stats.vocabulary.ids)
        keys = np.array(pc.list_parent_indices(histories), dtype=np.int64)[seen != NONE] * size + seen[seen != NONE]
        is_repeat = np.isin(targets.rows * size + targets.items, keys) & ~is_new & self.rule.exclude_seen
        return {"unreachable_new_share": float(is_new.mean()), "unreachable_repeat_share": float(is_repeat.mean())}

    def _sweep(self, model: Model, corrections: Sequence[Correction]) -> dict[Correction, Tried]:
        targets, eligible = self.targets, self.item_stats.eligible
        ranks = np.zeros((len(corrections), len(targets.items)), dtype=np.int64)
        counts = np.zeros((len(corrections), len(eligible)), dtype=np.int32)
        for rows, place, found in self.scorer(model, *corrections).blocks(self.queries(model), self.rule.k):
            lists = found.items.cpu().numpy()
            ranks[place, targets.events_of(rows)[0]] = targets.ranks(lists, rows)
            np.add.at(counts[place], lists[lists != NONE], np.int32(1))
        return {
            correction: Tried(
                corrected(targets.hits(row), listed, self._exposure),
                exposure.coverage(listed[eligible]),
                exposure.gini(listed[eligible]),
            )
            for correction, row, listed in zip(
                corrections, ranks, (row_counts.astype(np.int64) for row_counts in counts), strict=True
            )
        }
