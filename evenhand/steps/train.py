"""Say what a model begins from, and have the training procedure write its two sets of weights."""

import logging
import shutil
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial

import torch

from evenhand.config.device import device_for
from evenhand.config.own_recipes import recipe_source
from evenhand.config.settings import INCUMBENT
from evenhand.days import start_of
from evenhand.pipeline.model_job import ModelJob
from evenhand.pipeline.results import (
    MutualInformation,
    PreferencePairs,
    Promotion,
    Start,
    TrainedModel,
    Validation,
)
from evenhand.registry.champions import choose_incumbent
from evenhand.registry.journal import Journal
from evenhand.registry.versions import Version
from evenhand.steps.warm_start import as_incumbent, choose_start
from evenhand.storage.fingerprints import fingerprint, folder_digest
from evenhand.training.fit.checkpoints import Checkpoints
from evenhand.training.fit.corpus import Corpus
from evenhand.training.fit.procedure import DayPlan, Fitted, Procedure
from evenhand.training.recipes.model_files import load_model
from evenhand.training.settings.auto import DataProfile, resolve_auto
from evenhand.training.settings.recipe import RecipeSettings

log = logging.getLogger(__name__)


@dataclass
class Train(ModelJob):
    validation: Validation
    pairs: PreferencePairs | None
    mutual_information: MutualInformation

    @cached_property
    def external(self) -> Start | Version | None:
        """The incumbent, or a new model's start. A finished run keeps its own, whatever has been promoted since."""
        stored = self.run.find(TrainedModel, self.model) if self.run.whole(Promotion) else None
        earlier, holdout_from = stored.began_from if stored else None, self.sequences.holdout_from
        if self.model == INCUMBENT:
            is_rolled_back = isinstance(earlier, Version) and earlier.origin in Journal.of(self.run.home).rolled_back()
            if stored and not is_rolled_back:
                return earlier
            return choose_incumbent(self.config.name, self.run.home, self.run.day, holdout_from)
        lineage = fingerprint(self._settings.lineage, (self._source or b"").hex())
        is_own = isinstance(earlier, Start) and earlier.lineage == lineage
        if earlier and is_own and (self.config.warm_start or not earlier.weights):
            return earlier
        return choose_start(self.run, str(self.model), lineage, holdout_from)

    def execute(self) -> TrainedModel:
        start, holdout_from = self.external, self.sequences.holdout_from
        plan = DayPlan(holdout_from, self.run.day, self.path(TrainedModel.evaluated), self.path(TrainedModel.served))
        if start is None:
            return TrainedModel()
        if isinstance(start, Version):
            if isinstance(earlier := self._loaded(start.weights, start.day), str):
                log.warning("the run goes on without an incumbent, since %s", earlier)
                return TrainedModel(unusable=earlier)
            return TrainedModel(**vars(self._procedure.update_incumbent(earlier, plan)), incumbent=start)
        trained = self._new_model(start, plan)
        if self._settings.blend:
            self._procedure.add_combiners(plan, self.holdout_halves(), self.sequences.evidence)
        return trained

    def _new_model(self, start: Start, plan: DayPlan) -> TrainedModel:
        if same := as_incumbent(self.run, start, plan.holdout_from):
            log.info("%s: its weights of %s are the incumbent's, which are fine-tuned already", self.model, start.day)
            shutil.copytree(same.folder, self.folder)
            return same.model_copy(update={"incumbent": None, "curves": {"loss": []} | same.curves})
        if start.weights and start.day:
            if isinstance(earlier := self._loaded(start.weights, start.day), Fitted):
                log.info("%s: starting from the weights of %s", self.model, start.day)
                return TrainedModel(**vars(self._procedure.warm_start(earlier, plan)))
            log.warning("%s starts from nothing, since %s", self.model, earlier)
        return TrainedModel(**vars(self._procedure.cold_start(self._settings, self._source, plan)))

    def identity(self) -> str:
        """A GPU does not repeat its weights exactly, so later steps must depend on the weights themselves."""
        if self.external is None:
            return super().identity()
        origin = self.external.fingerprint if isinstance(self.external, Version) else None
        return fingerprint([self.sequences.identity, self.popularity.identity], origin, folder_digest(self.folder))

    @cached_property
    def _settings(self) -> RecipeSettings:
        holdout, catalogue = self.sequences, self.snapshot.catalogue
        before = [
            partition
            for day, partition in self.validation.usable(self.snapshot).days.items()
            if day < holdout.holdout_from
        ]
        data = DataProfile(
            has_features=bool(catalogue and catalogue.fields),
            has_unclicked=self.config.has_impressions and any(day.events > day.clicks for day in before),
            evidence=holdout.evidence if holdout.is_sufficient else "none",
        )
        return resolve_auto(self.config.model(str(self.model)), data)

    @cached_property
    def _source(self) -> bytes | None:
        return recipe_source(self._settings, self.config.file.parent)

    @cached_property
    def _procedure(self) -> Procedure:
        training, day_start = self.config.execution.training, partial(start_of, timezone=self.snapshot.timezone)
        corpus = Corpus.at(
            self.sequences.shards,
            self.pairs.shards if self.pairs else None,
            self.sequences.visits,
            self.mutual_information.pairs,
            day_start(min(self.snapshot.days)),
        )
        return Procedure(
            str(self.model),
            corpus,
            self.items,
            day_start,
            device_for(training, "train"),
            training.workers,
            Checkpoints(self.checkpoints, 60 * training.checkpoint_minutes),
        )

    def _loaded(self, weights: str, last_day: date) -> Fitted | str:
        """Earlier weights, or why they cannot be used. That must not fail this day, and then every later one."""
        device = self._procedure.device
        try:
            model = load_model(self.run.home.path(weights), device)
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:
            return f"its weights of {last_day} cannot be loaded ({' '.join(str(error).split()):.200})"
        if model.settings.needs_co_visits and not self.config.needs_co_visits:
            return "it needs co-visits, which no model of the config does"
        uses_features = model.network is not None and model.settings.tower.features
        today = self._procedure.items.stats_after(self.run.day).vocabulary if uses_features else model.vocabulary
        return model.vocabulary.changed_features(today) or Fitted(model, last_day)
