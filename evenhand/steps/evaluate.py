"""Tune the popularity corrections, measure every model on the holdout, and record the gate's verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.config.device import device_for
from evenhand.config.policies import FixedModel
from evenhand.config.settings import INCUMBENT
from evenhand.days import ONE_DAY
from evenhand.ingest.forgotten import ForgottenUsers
from evenhand.pipeline import gate
from evenhand.pipeline.items import item_tables
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import (
    EvaluatedModel,
    Evaluation,
    Ingestion,
    Popularity,
    Sequences,
    TrainedModel,
    TriedCorrection,
    Verdict,
)
from evenhand.spark_jobs.settings import MIN_EFFECTIVE_USERS
from evenhand.training.evaluation.evaluator import Evaluator, Measured, Tuned
from evenhand.training.evaluation.exposure import lorenz
from evenhand.training.evaluation.tuning import untuned_correction
from evenhand.training.recipes.model import Model
from evenhand.training.recipes.model_files import load_model, stored_source
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.presets import POPULAR
from evenhand.training.settings.recipe import RecipeSettings


@dataclass
class Evaluate(Job):
    snapshot: Ingestion
    holdout: Sequences
    popularity: Popularity
    trained: Mapping[str, TrainedModel]

    @cached_property
    def external(self) -> FixedModel | None:
        """Of the gate's settings, this one holds for some days only."""
        return self.config.gate.fixed_on(self.run.day)

    def execute(self) -> Evaluation:
        tables, holdout = item_tables(self.run.home, self.snapshot, self.popularity), self.holdout
        item_stats = tables.stats_after(holdout.holdout_from - ONE_DAY)
        if not item_stats.eligible.any():  # before the holdout, so every list would be empty
            holdout = holdout.model_copy(update={"is_sufficient": False, "effective_users": 0})
        settings = {name: model.settings for name, model in self.trained.items() if model.settings}
        held = self._held_corrections(settings)
        tuned = {name: Tuned(held.get(name) or untuned_correction(settings[name]), {}) for name in settings}
        measured: dict[str, Measured] = {}
        panel = pq.read_table(holdout.panel, partitioning=None)
        if len(panel) and item_stats.eligible.any():
            rule, exposure = self.config.candidates, tables.exposure_from(holdout.holdout_from, item_stats.vocabulary)
            is_test = pc.field("judges") | pc.scalar(not holdout.is_sufficient)  # with nothing to tune, everyone tests
            tuning, test = (
                Evaluator(panel.filter(half), item_stats, rule.k, rule.exclude_seen, exposure)
                for half in (~is_test, is_test)
            )
            models = self._models()
            if holdout.is_sufficient:
                popular = next(model for model in models.values() if model.settings.recipe == POPULAR)
                tuned |= tuning.tune(models, held, popular, holdout.evidence, self.config.gate.keep_logged)
            if len(test.panel):
                measured = {name: test.measure(model, tuned[name].correction) for name, model in models.items()}
        decision = self._decide(measured, holdout)
        return Evaluation(
            evidence=holdout.evidence if holdout.is_sufficient else "none",
            lorenz=lorenz(item_stats.clicks[item_stats.eligible]),
            models={
                name: _record(
                    settings[name], self.trained[name], tuned[name], measured.get(name), decision.verdict_on(name)
                )
                for name in settings
            },
            winner=decision.winner,
            reason=decision.reason,
            standing=decision.standing,
            has_beaten_incumbent=decision.has_beaten_incumbent,
        )

    def _held_corrections(self, settings: Mapping[str, RecipeSettings]) -> dict[str, Correction]:
        """Those that are not tuned: the incumbent's as it was served, and that of `gate.fixed`."""
        incumbent = self.trained[INCUMBENT].incumbent
        held = {INCUMBENT: incumbent.correction} if incumbent else {}
        if fixed := self.external:
            own = settings[fixed.model]
            strength = untuned_correction(own).strength if fixed.strength is None else fixed.strength
            held[fixed.model] = Correction(strength, None if own.has_own_prior else fixed.half_life_hours)
        return held

    def _models(self) -> dict[str, Model]:
        device = device_for(self.config.execution.training, "evaluate")
        return {name: load_model(own.evaluated, device) for name, own in self.trained.items() if own.can_be_evaluated}

    def _decide(self, measured: Mapping[str, Measured], holdout: Sequences) -> gate.Decision:
        rules, hits = self.config.gate, {name: measures.ratios for name, measures in measured.items()}
        if self.external and rules.fixed:
            return gate.decide_by_setting(rules.fixed.model, rules.fixed.until)
        baselines = [model.name for model in self.config.models if model.recipe == POPULAR and model.name in hits]
        comparison = gate.Comparison(hits, holdout.evidence, self._incumbent(), rules, baselines)
        if holdout.is_sufficient:
            decision = comparison.decide()
        else:
            why = (
                f"There is too little evidence to tune or rank models: the smaller half of the holdout has "
                f"{holdout.effective_users:.0f} effective users, and {MIN_EFFECTIVE_USERS} are needed."
            )
            decision = comparison.decide_on_thin_evidence(self.config.models[0].name, why)
        if unusable := self.trained[INCUMBENT].unusable:
            reason = decision.reason.replace(", and there is no champion from an earlier day", "")
            return replace(decision, reason=f"{reason} The earlier champion cannot be kept, since {unusable}.")
        return decision

    def _incumbent(self) -> gate.Incumbent | None:
        old = self.trained[INCUMBENT]
        if not (old.incumbent and old.settings):
            return None
        new = [
            (model.settings, model.served)
            for name, model in self.trained.items()
            if name != INCUMBENT and model.settings
        ]
        outdated = None
        if not (same := [(settings, weights) for settings, weights in new if settings.recipe == old.settings.recipe]):
            outdated = f"its recipe, {old.settings.recipe}, is not listed"
        elif all(settings.strength != old.settings.strength for settings, _ in same):
            outdated = "its entry has another `strength` now"
        elif all(stored_source(weights) != stored_source(old.served) for _, weights in same):
            outdated = "its recipe's code has changed"
        elif self._outlives_forgotten_users(old.cold_day or old.incumbent.day):
            outdated = "it has learned from users who were since forgotten"
        return gate.Incumbent(old.incumbent.standing, (self.run.day - old.incumbent.day).days, outdated)

    def _outlives_forgotten_users(self, cold_day: date) -> bool:
        """Not at once, or a shop that forgets someone every day would never have an incumbent to compare with."""
        last_day = ForgottenUsers.of(self.run.home).last_day or date.min
        return cold_day <= last_day and (self.run.day - cold_day).days >= self.config.cold_start_days


def _record(
    settings: RecipeSettings, trained: TrainedModel, tuned: Tuned, measured: Measured | None, verdict: Verdict
) -> EvaluatedModel:
    return EvaluatedModel(
        recipe=settings.recipe,
        correction=tuned.correction,
        strength=settings.strength_under(tuned.correction),
        has_own_prior=settings.has_own_prior,
        verdict=verdict,
        metrics=(measured.metrics if measured else {}) | trained.metrics,
        tried=[
            TriedCorrection(
                correction=correction,
                rates={rate: ratio.value for rate, ratio in tried.hits.items()},
                coverage=tried.coverage,
                gini=tried.gini,
            )
            for correction, tried in tuned.tried.items()
        ],
        lorenz=measured.lorenz if measured else [],
    )
