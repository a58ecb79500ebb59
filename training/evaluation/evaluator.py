"""Tune models' popularity corrections on held-out users, or measure the models on them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.item_stats import ItemStats
from ..data.item_tables import Exposure
from ..data.vocabulary import NONE, positions
from ..recipes.model import Model
from ..retrieval.item_bias import ItemBias
from ..retrieval.queries import Queries
from ..retrieval.searcher import Searcher
from ..settings.correction import Correction
from ..settings.evidence import LOGGED, RATES
from . import exposure, metrics
from .clipping import corrected
from .intervals import Ratio
from .targets import Hits, Indices, Targets
from .tuning import choose_correction, corrections_to_try, errors_to_debias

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

    panel: pa.Table  # user_id, history, targets, and their weights under each kind of evidence
    item_stats: ItemStats
    k: int
    exclude_seen: bool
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
        self,
        models: Mapping[str, Model],
        fixed: Mapping[str, Correction],
        popular: Model,
        evidence: str,
        keep_logged: float,
    ) -> dict[str, Tuned]:
        """Pick the corrections that are not `fixed`. On clicks, each must keep a share of the best logged rate."""
        priors = self._sweep(popular, [Correction(None, half_life) for half_life in self.item_stats.half_lives])
        for_priors = LOGGED if evidence == "clicks" else RATES[evidence]
        half_life = max(priors, key=lambda correction: priors[correction].hits[for_priors].value).half_life
        tried = {}
        for name, model in models.items():
            corrections = (
                [fixed[name]]
                if name in fixed
                else corrections_to_try(model.settings, self.item_stats.half_lives, half_life)
            )
            if len(corrections) > 1:
                log.info("%s: trying %d popularity corrections", name, len(corrections))
            tried[name] = self._sweep(model, corrections)
        best_logged = max(point.hits[LOGGED].value for each in [priors, *tried.values()] for point in each.values())
        least_logged = keep_logged * best_logged if evidence == "clicks" else 0.0
        tuned = {}
        for name, points in tried.items():
            hits, errors = (
                {correction: point.hits for correction, point in points.items()},
                errors_to_debias(models[name].settings),
            )
            tuned[name] = Tuned(choose_correction(hits, RATES[evidence], least_logged, errors), points)
        return tuned

    def lists(self, model: Model, correction: Correction) -> Indices:
        searcher = Searcher(model, ItemBias.of(model, self.item_stats, correction))
        return searcher.lists(self._queries(model), self.k).items

    def measure(self, model: Model, correction: Correction) -> Measured:
        lists, targets = self.lists(model, correction), self.targets
        clicks, eligible = self.item_stats.clicks, self.item_stats.eligible
        ranks, listed = targets.ranks(lists), exposure.list_counts(lists, len(clicks))
        counts = listed[eligible]
        ratios = (
            corrected(metrics.accuracy(ranks, targets, self.k), listed, self._exposure)
            | metrics.slices(ranks, targets, clicks, pc.list_value_length(self.panel["history"]).to_numpy())
            | {"average_popularity": exposure.average_popularity(lists, targets, clicks)}
        )
        found = (
            metrics.reported(ratios, targets)
            | exposure.spread(lists, targets.users, eligible)
            | exposure.histogram(counts, clicks[eligible])
            | self.out_of_reach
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
        is_repeat = np.isin(targets.rows * size + targets.items, keys) & ~is_new & self.exclude_seen
        return {"unreachable_new_share": float(is_new.mean()), "unreachable_repeat_share": float(is_repeat.mean())}

    def _queries(self, model: Model) -> Queries:
        return Queries.of(model, self.panel["history"], self.panel["user_id"], self.exclude_seen)

    def _sweep(self, model: Model, corrections: Sequence[Correction]) -> dict[Correction, Tried]:
        targets, eligible = self.targets, self.item_stats.eligible
        ranks = np.zeros((len(corrections), len(targets.items)), dtype=np.int64)
        counts = np.zeros((len(corrections), len(eligible)), dtype=np.int32)
        choices = [ItemBias.of(model, self.item_stats, correction) for correction in corrections]
        for rows, place, found in Searcher(model, *choices).blocks(self._queries(model), self.k):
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
