"""Tune the popularity corrections, measure every model on the holdout, and record the gate's verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from evenhand.config.device import device_for
from evenhand.config.policies import FixedModel
from evenhand.config.settings import INCUMBENT
from evenhand.ingest.forgotten import ForgottenUsers
from evenhand.pipeline import gate
from evenhand.pipeline.model_job import ModelJob
from evenhand.pipeline.results import (
    EvaluatedModel,
    Evaluation,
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
class Evaluate(ModelJob):
    trained: Mapping[str, TrainedModel]

    @cached_property
    def external(self) -> FixedModel | None:
        """Of the gate's settings, this one holds for some days only."""
        return self.config.gate.fixed_on(self.run.day)

    def execute(self) -> Evaluation:
        (tuning, test), holdout = self.holdout_halves(), self.sequences
        item_stats = test.item_stats
        if not item_stats.eligible.any():
            holdout = holdout.model_copy(update={"is_sufficient": False, "effective_users": 0})
        settings = {name: model.settings for name, model in self.trained.items() if model.settings}
        held, models = self._held_corrections(settings), self._models() if len(test.panel) else {}
        tuned = {name: Tuned(held.get(name) or untuned_correction(settings[name]), {}) for name in settings}
        if len(tuning.panel):
            tuned |= tuning.tune(models, held, holdout.evidence, self.config.gate.keep_logged)
        for_vectors = self._vector_corrections(settings, models, tuning)
        measured = {name: test.measure(model, tuned[name].correction) for name, model in models.items()}
        decision = self._decide(measured, holdout)
        return Evaluation(
            evidence=holdout.evidence if holdout.is_sufficient else "none",
            lorenz=lorenz(item_stats.clicks[item_stats.eligible]),
            models={
                name: _record(
                    settings[name],
                    self.trained[name],
                    tuned[name],
                    for_vectors.get(name),
                    measured.get(name),
                    decision.verdict_on(name),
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
            held[fixed.model] = Correction(strength, fixed.half_life_hours if own.has_half_life else None)
        return held

    def _vector_corrections(
        self, settings: Mapping[str, RecipeSettings], models: Mapping[str, Model], tuning: Evaluator
    ) -> dict[str, Correction]:
        """Of each blend's towers, as they would be tuned if they were the only model."""
        incumbent, corrections = self.trained[INCUMBENT].incumbent, {}
        for name in (name for name, own in settings.items() if own.blend):
            corrections[name] = untuned_correction(settings[name].towers)
            if name == INCUMBENT and incumbent and incumbent.vector_correction:
                corrections[name] = incumbent.vector_correction
            elif name in models and len(tuning.panel):
                towers = {f"{name}'s towers": models[name].towers_alone}
                (tuned,) = tuning.tune(towers, {}, self.sequences.evidence, self.config.gate.keep_logged).values()
                corrections[name] = tuned.correction
        return corrections

    def _models(self) -> dict[str, Model]:
        device = device_for(self.config.execution.training, "evaluate")
        return {name: load_model(own.evaluated, device) for name, own in self.trained.items() if own.can_be_evaluated}

    def _decide(self, measured: Mapping[str, Measured], holdout: Sequences) -> gate.Decision:
        rules, hits = self.config.gate, {name: measures.ratios for name, measures in measured.items()}
        if self.external and rules.fixed:
            return gate.decide_by_setting(rules.fixed.model, rules.fixed.until)
        baselines = [model.name for model in self.config.models if model.is_baseline and model.name in hits]
        priors = [name for name in baselines if self.config.model(name).recipe == POPULAR]
        comparison = gate.Comparison(hits, holdout.evidence, self._incumbent(), rules, baselines, priors)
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
        elif all(settings.blend != old.settings.blend for settings, _ in same):
            outdated = f"its entry is {'no longer' if old.settings.blend else 'now'} a blend"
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
    settings: RecipeSettings,
    trained: TrainedModel,
    tuned: Tuned,
    for_vectors: Correction | None,
    measured: Measured | None,
    verdict: Verdict,
) -> EvaluatedModel:
    return EvaluatedModel(
        recipe=settings.recipe,
        correction=tuned.correction,
        vector_correction=for_vectors,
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
