"""Tune models' dials on held-out users, or measure the models on them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import exposure, metrics
from .clipping import Exposure, corrected
from .dial import choose_dial, dials_to_try, errors_to_debias
from .evidence import LOGGED, RATES
from .item_terms import ItemTerms
from .model import Model
from .moment import Moment
from .ratios import Ratio
from .retrieval import Ranker
from .settings import Dial
from .sweeping import sweep
from .targets import Hits, Indices, Targets
from .vocabulary import NONE, positions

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
    dial: Dial
    tried: dict[Dial, Tried]


@dataclass(frozen=True)
class Judge:
    """Held-out users, and all that was known before their clicks. Models must use the moment's items."""

    panel: pa.Table  # user_id, history, targets, and their weights under each kind of evidence
    moment: Moment
    k: int
    exclude_seen: bool
    exposure: Exposure | None = None  # where the holdout has more than the panel's own clicks

    @cached_property
    def targets(self) -> Targets:
        return Targets.of(self.panel, self.moment.vocabulary)

    @cached_property
    def _exposure(self) -> Exposure:
        items = self.targets.items[self.targets.items != NONE]
        return self.exposure or {"clicks": np.bincount(items, minlength=len(self.moment.vocabulary)).astype(np.float64)}

    def tune(
        self, models: Mapping[str, Model], fixed: Mapping[str, Dial], popular: Model, evidence: str, keep_logged: float
    ) -> dict[str, Tuned]:
        """Set the dials that are not `fixed`. On clicks alone, each keeps a share of any model's best logged rate."""
        priors = self._sweep(popular, [Dial(None, half_life) for half_life in self.moment.half_lives])
        for_priors = LOGGED if evidence == "clicks" else RATES[evidence]
        half_life = max(priors, key=lambda dial: priors[dial].hits[for_priors].value).half_life
        tried = {}
        for name, model in models.items():
            dials = [fixed[name]] if name in fixed else dials_to_try(model.settings, self.moment.half_lives, half_life)
            if len(dials) > 1:
                log.info("%s: trying %d settings of the dial", name, len(dials))
            tried[name] = self._sweep(model, dials)
        best_logged = max(one.hits[LOGGED].value for each in [priors, *tried.values()] for one in each.values())
        least_logged = keep_logged * best_logged if evidence == "clicks" else 0.0
        tuned = {}
        for name, points in tried.items():
            hits, errors = {dial: one.hits for dial, one in points.items()}, errors_to_debias(models[name].settings)
            tuned[name] = Tuned(choose_dial(hits, RATES[evidence], least_logged, errors), points)
        return tuned

    def lists(self, model: Model, dial: Dial) -> Indices:
        ranker = Ranker(model, ItemTerms.of(model, self.moment, dial), self.exclude_seen)
        return ranker.rank(self.panel["history"], self.k, self.panel["user_id"]).items

    def measure(self, model: Model, dial: Dial) -> Measured:
        lists, targets, clicks, eligible = (
            self.lists(model, dial),
            self.targets,
            self.moment.clicks,
            self.moment.eligible,
        )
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
        targets, size = self.targets, len(self.moment.vocabulary) + 1
        is_new = ~np.append(self.moment.eligible, False)[targets.items]
        histories = self.panel["history"].combine_chunks()
        seen = positions(histories.flatten(), self.moment.vocabulary.ids)
        keys = np.array(pc.list_parent_indices(histories), dtype=np.int64)[seen != NONE] * size + seen[seen != NONE]
        is_repeat = np.isin(targets.rows * size + targets.items, keys) & ~is_new & self.exclude_seen
        return {"unreachable_new_share": float(is_new.mean()), "unreachable_repeat_share": float(is_repeat.mean())}

    def _sweep(self, model: Model, dials: Sequence[Dial]) -> dict[Dial, Tried]:
        targets, eligible = self.targets, self.moment.eligible
        ranks = np.zeros((len(dials), len(targets.items)), dtype=np.int64)
        counts = np.zeros((len(dials), len(eligible)), dtype=np.int32)
        choices = [ItemTerms.of(model, self.moment, dial) for dial in dials]
        users = self.panel["history"], self.panel["user_id"]
        for block, place, lists in sweep(model, *users, choices, self.k, self.exclude_seen):
            ranks[place, targets.events_of(block)] = targets.ranks(lists, block.start)
            np.add.at(counts[place], lists[lists != NONE], np.int32(1))
        return {
            dial: Tried(
                corrected(targets.hits(row), listed, self._exposure),
                exposure.coverage(listed[eligible]),
                exposure.gini(listed[eligible]),
            )
            for dial, row, listed in zip(dials, ranks, (one.astype(np.int64) for one in counts), strict=True)
        }
