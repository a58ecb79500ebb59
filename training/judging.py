"""Tune models' dials on held-out users, or measure the models on them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from . import metrics
from .dial import choose_dial, dials_to_try
from .metrics import Hits, Indices, Targets
from .model import Model
from .moment import Moment
from .retrieval import ItemTerms, Ranker
from .settings import Dial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    targets: Targets
    ranks: Indices  # [N] of each target in its user's list, from 1; 0 for a miss
    lists: Indices  # [U, k]
    metrics: dict[str, float]

    @property
    def hits(self) -> Hits:
        return Hits.of(self.ranks, self.targets)


@dataclass(frozen=True)
class Tuned:
    dial: Dial
    tried: dict[Dial, Hits]


@dataclass(frozen=True)
class Judge:
    """Held-out users, and all that was known before their clicks. Models must use the moment's items."""

    panel: pa.Table  # user_id, history, targets, weights
    moment: Moment
    k: int
    exclude_seen: bool

    def tune(
        self, models: Mapping[str, Model], fixed: Mapping[str, Dial], popular: Model, keep_logged: float
    ) -> dict[str, Tuned]:
        """Set the dials that are not `fixed`, keeping a share of the best logged hit rate of any model."""
        priors = self._sweep(popular, [Dial(None, half_life) for half_life in self.moment.half_lives])
        half_life = max(priors, key=lambda dial: priors[dial].logged.value).half_life
        tried = {}
        for name, model in models.items():
            dials = [fixed[name]] if name in fixed else dials_to_try(model.settings, self.moment.half_lives, half_life)
            if len(dials) > 1:
                log.info("%s: trying %d settings of the dial", name, len(dials))
            tried[name] = self._sweep(model, dials)
        best_logged = max(hits.logged.value for sweep in [priors, *tried.values()] for hits in sweep.values())
        return {name: Tuned(choose_dial(sweep, keep_logged * best_logged), sweep) for name, sweep in tried.items()}

    def measure(self, model: Model, dial: Dial) -> Measured:
        ranker, terms = Ranker(model, self.k, self.exclude_seen), ItemTerms.of(model, self.moment, dial)
        lists = ranker.rank(self.panel["history"], terms, self.panel["user_id"]).items
        targets = Targets.of(self.panel, self.moment.vocabulary)
        ranks = targets.ranks(lists)
        return Measured(
            targets,
            ranks,
            lists,
            metrics.accuracy(ranks, targets, self.k)
            | metrics.exposure(lists, self.moment.eligible, self.moment.clicks)
            | metrics.slices(ranks, targets, self.moment.clicks),
        )

    def _sweep(self, model: Model, dials: Sequence[Dial]) -> dict[Dial, Hits]:
        targets = Targets.of(self.panel, self.moment.vocabulary)
        ranks = np.zeros((len(dials), len(targets.items)), dtype=np.int64)
        choices = [ItemTerms.of(model, self.moment, dial) for dial in dials]
        ranker = Ranker(model, self.k, self.exclude_seen)
        for block, place, lists in ranker.sweep(self.panel["history"], choices, self.panel["user_id"]):
            ranks[place, targets.events_of(block)] = targets.ranks(lists.items, block.start)
        return {dial: Hits.of(row, targets) for dial, row in zip(dials, ranks, strict=True)}
