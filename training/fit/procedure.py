"""The training procedure: which passes a model makes over which days. The daily run and `benchmark` both follow it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import torch

from ..data.item_tables import ItemTables
from ..data.shards import Selection
from ..data.vocabulary import Vocabulary
from ..errors import TrainingError
from ..evaluation.evaluator import Evaluator
from ..recipes.model import Model
from ..recipes.model_files import load_model, save_combiner, save_model
from ..settings.auto import click_tower_settings
from ..settings.members import CLICK_TOWERS
from ..settings.recipe import RecipeSettings
from .blending import fitted_combiners, unfitted_combiner
from .checkpoints import Checkpoints
from .corpus import Corpus
from .fine_tuning import FineTuned, fine_tune, pass_over
from .trainer import Curve, EpochCallback, train
from .workers import train_together

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitted:
    model: Model
    last_day: date  # the latest whose events it has seen
    curve: Curve = field(default_factory=list)
    examples: int = 0  # in one pass of a training from scratch


@dataclass(frozen=True)
class DayPlan:
    """A day's two sets of weights: those that are evaluated on the holdout, and those that are served."""

    holdout_from: date
    day: date
    evaluated: Path
    served: Path


@dataclass(frozen=True)
class DayOutcome:
    settings: RecipeSettings
    can_be_evaluated: bool  # whether there are weights that have seen none of the holdout
    curves: dict[str, Curve] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Procedure:
    name: str  # of the model, for messages
    corpus: Corpus
    items: ItemTables
    start_of: Callable[[date], int]  # a day's first microsecond
    device: torch.device
    workers: int = 1
    checkpoints: Checkpoints | None = None

    def untrained(self, settings: RecipeSettings, source: bytes | None, last_day: date) -> Model:
        model = Model.untrained(settings, self._vocabulary(settings, last_day), self.device, source)
        on_clicks = click_tower_settings(settings)
        return replace(model, click_towers=self.untrained(on_clicks, None, last_day) if on_clicks else None)

    def train(self, model: Model, last_day: date, after_epoch: EpochCallback | None = None) -> Fitted:
        """From scratch, on the events up to the end of `last_day`. `after_epoch` is only for a single worker.

        Where popularity turns over quickly, it ends with one more pass over the latest day. An incumbent has ended
        on that day too, and would otherwise win for that alone.
        """
        until = self.start_of(last_day + timedelta(1))
        examples, checkpoints = self.corpus.examples(model, Selection(until=until)), self._checkpoints("training")
        if model.network is None or not len(examples):
            return Fitted(model, last_day, [], len(examples))
        if self.workers > 1:
            model, curve = train_together(model, self.corpus, until, self.workers, checkpoints)
        else:
            curve = train(model, self.corpus, examples, after_epoch, checkpoints)
        if not model.settings.has_own_prior and (latest := self.items.day_to_end_on(last_day)):
            model, label = model.carried_to(model.vocabulary), f"{self.name}'s pass over {latest}"
            recent = Selection(self.start_of(latest), until)
            more = pass_over(model, self.corpus, recent, label, self._checkpoints("last-day"))
            curve = curve + [(curve[-1][0] + step, loss) for step, loss in more]
        if model.click_towers:
            model = replace(model, click_towers=self._for_click_towers.train(model.click_towers, last_day).model)
        return Fitted(model, last_day, curve, len(examples))

    def cold_start(self, settings: RecipeSettings, source: bytes | None, plan: DayPlan) -> DayOutcome:
        eve = plan.holdout_from - timedelta(1)
        fitted = self.train(self.untrained(settings, source, eve), eve)
        if fitted.examples:
            save_model(fitted.model, plan.evaluated)
            # Only here, since weights that are carried on from day to day would learn the window by heart.
            return self._fine_tuned(fitted, plan, {"loss": fitted.curve}, tops_up=settings.blend)
        log.info("%s: nothing precedes the holdout, so it trains on all that there is, and is not evaluated", self.name)
        fitted = self.train(self.untrained(settings, source, plan.day), plan.day)
        save_model(fitted.model, plan.served)
        return DayOutcome(fitted.model.settings, False, {"loss": fitted.curve})

    def warm_start(self, earlier: Fitted, plan: DayPlan) -> DayOutcome:
        """Go on from earlier weights, with one pass over any days between them and the holdout."""
        eve = plan.holdout_from - timedelta(1)
        model = self._carried(earlier.model, eve)
        unseen = Selection(self.start_of(earlier.last_day + timedelta(1)), self.start_of(plan.holdout_from))
        curve = pass_over(model, self.corpus, unseen, self.name, self._checkpoints("training"))
        if model.click_towers:
            other = self._for_click_towers
            pass_over(model.click_towers, self.corpus, unseen, other.name, other._checkpoints("training"))
        save_model(model, plan.evaluated)
        # The earlier weights still know the items that have left the window and come back in the holdout.
        return self._fine_tuned(Fitted(model if curve else earlier.model, eve), plan, {"loss": curve})

    def update_incumbent(self, incumbent: Fitted, plan: DayPlan) -> DayOutcome:
        """It is evaluated as it was served, and then fine-tuned on every day that it has not seen."""
        model = incumbent.model
        if not self.corpus.files(model.settings.batch_kind):
            log.warning("the run has no %s for the incumbent, so only its prior is updated", model.settings.batch_kind)
        if can_be_evaluated := incumbent.last_day < plan.holdout_from:
            save_model(self._carried(model, plan.holdout_from - timedelta(1)), plan.evaluated)
        try:
            return replace(self._fine_tuned(incumbent, plan, {}), can_be_evaluated=can_be_evaluated)
        except TrainingError as error:
            # Its settings are stored with it, so no change to the config could mend a failure here.
            log.warning("the incumbent keeps its weights, and only its prior is updated: %s", error)
            save_model(self._carried(model, plan.day), plan.served)
            return DayOutcome(model.settings, can_be_evaluated)

    def add_combiners(self, plan: DayPlan, halves: Sequence[Evaluator], evidence: str) -> None:
        """Make blends of a day's two sets of weights, from the holdout's tuning half and its test half.

        The one that is evaluated learns from the first alone. The served one learns from both, and like it from
        the evaluated towers, since the served towers have seen those clicks.
        """
        if not plan.evaluated.exists():
            save_combiner(unfitted_combiner(load_model(plan.served, self.device)), plan.served)
            return
        log.info("%s: fitting its combiner", self.name)
        combiners = fitted_combiners(load_model(plan.evaluated, self.device), halves, evidence)
        for combiner, folder in zip(combiners, (plan.evaluated, plan.served), strict=True):
            save_combiner(combiner, folder)

    def _fine_tuned(self, fitted: Fitted, plan: DayPlan, curves: dict[str, Curve], tops_up: bool = False) -> DayOutcome:
        served = self._carried(fitted.model, plan.day)
        try:
            tuned = self._fine_tune(served, fitted.last_day, plan.day, tops_up)
        except TrainingError:
            if not tops_up:
                raise
            log.info("%s: a topped-up fine-tuning did harm, so it gets the plain one", self.name)
            return self._fine_tuned(fitted, plan, curves)
        save_model(served, plan.served)
        return DayOutcome(served.settings, True, curves | {"catch_up_loss": tuned.curve}, tuned.metrics)

    def _fine_tune(self, model: Model, last_day: date, day: date, tops_up: bool) -> FineTuned:
        if model.click_towers:
            self._for_click_towers._fine_tune(model.click_towers, last_day, day, tops_up)
        since, label = self.start_of(last_day + timedelta(1)), f"{self.name}'s fine-tuning"
        # Towers on impressions pass over the whole window anyway, and more would only memorise its labels.
        until = self.start_of(day + timedelta(1)) if tops_up and not model.settings.has_own_prior else None
        checkpoints = self._checkpoints("topped-up" if until else "catch-up")
        return fine_tune(model, self.corpus, since, day.toordinal(), label, checkpoints, until)

    @property
    def _for_click_towers(self) -> "Procedure":
        return replace(self, name=f"{self.name}'s {CLICK_TOWERS}", checkpoints=self._checkpoints(CLICK_TOWERS))

    def _carried(self, model: Model, last_day: date) -> Model:
        return model.carried_to(self._vocabulary(model.settings, last_day))

    def _vocabulary(self, settings: RecipeSettings, last_day: date) -> Vocabulary:
        return self.corpus.vocabulary_for(settings, self.items.stats_after(last_day).vocabulary)

    def _checkpoints(self, phase: str) -> Checkpoints | None:
        return self.checkpoints and self.checkpoints.of(phase)
