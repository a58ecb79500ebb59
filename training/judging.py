"""Tune each model's dial on one half of the holdout's users, and measure it on the other."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import metrics
from .dial import choose_dial, dials_to_try
from .metrics import Hits, Targets
from .model import Model
from .moment import Moment
from .retrieval import ItemTerms, Ranker
from .settings import HALF_LIVES, Dial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    hits: Hits
    metrics: dict[str, float]


@dataclass(frozen=True)
class Tuned:
    dial: Dial
    tried: dict[Dial, Hits]


@dataclass(frozen=True)
class Judge:
    """The holdout's users, and all that was known as it began. Models must use the moment's vocabulary."""

    panel: pa.Table  # judges, history, targets, weights
    moment: Moment
    k: int
    exclude_seen: bool

    def tune(
        self, models: Mapping[str, Model], fixed: Mapping[str, Dial], popular: Model, keep_logged: float
    ) -> dict[str, Tuned]:
        """Set the dials that are not `fixed`, keeping a share of the best logged hit rate of any model."""
        priors = self._sweep(popular, [Dial(None, half_life) for half_life in [None, *reversed(HALF_LIVES)]])
        half_life = max(priors, key=lambda dial: priors[dial].logged.value).half_life
        tried = {}
        for name, model in models.items():
            dials = [fixed[name]] if name in fixed else dials_to_try(model.settings, half_life)
            if len(dials) > 1:
                log.info("%s: trying %d settings of the dial", name, len(dials))
            tried[name] = self._sweep(model, dials)
        best_logged = max(hits.logged.value for sweep in [priors, *tried.values()] for hits in sweep.values())
        return {name: Tuned(choose_dial(sweep, keep_logged * best_logged), sweep) for name, sweep in tried.items()}

    def measure(self, model: Model, dial: Dial) -> Measured | None:
        """The model on the judging half, if that has any user."""
        users = self.panel.filter(pc.field("judges"))
        if not len(users):
            return None
        ranker = Ranker(model, self.k, self.exclude_seen)
        lists = ranker.rank(users["history"].combine_chunks(), ItemTerms.of(model, self.moment, dial)).items
        targets = Targets.of(users, self.moment.vocabulary)
        ranks = targets.ranks(lists)
        return Measured(
            Hits.of(ranks, targets),
            metrics.accuracy(ranks, targets, self.k)
            | metrics.exposure(lists, self.moment.eligible, self.moment.clicks)
            | metrics.slices(ranks, targets, self.moment.clicks),
        )

    def _sweep(self, model: Model, dials: Sequence[Dial]) -> dict[Dial, Hits]:
        users = self.panel.filter(~pc.field("judges"))
        targets = Targets.of(users, self.moment.vocabulary)
        ranks = np.zeros((len(dials), len(targets.items)), dtype=np.int64)
        choices = [ItemTerms.of(model, self.moment, dial) for dial in dials]
        ranker = Ranker(model, self.k, self.exclude_seen)
        for block, place, lists in ranker.sweep(users["history"].combine_chunks(), choices):
            ranks[place, targets.events_of(block)] = targets.ranks(lists.items, block.start)
        return {dial: Hits.of(row, targets) for dial, row in zip(dials, ranks, strict=True)}
