"""Train one recipe on a split with early stopping, and only then score it on the test users."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray

from evenhand.benchmark.early_stopping import EarlyStopping
from evenhand.benchmark.split import Split
from evenhand.days import start_of
from evenhand.training.data.queries import Request
from evenhand.training.data.vocabulary import NONE, positions
from evenhand.training.evaluation.evaluator import Evaluator, Measured
from evenhand.training.evaluation.metrics import auc_by_user, ndcg_among_shown
from evenhand.training.evaluation.tuning import untuned_correction
from evenhand.training.fit.blending import fitted_combiners
from evenhand.training.fit.procedure import Procedure
from evenhand.training.recipes.model import Model
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.scorers.terms import Terms
from evenhand.training.settings.auto import resolve_auto
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.lists import ListRule
from evenhand.training.settings.presets import BASELINES
from evenhand.training.settings.recipe import RecipeSettings

SHOWN_PER_ROW = 128  # a user with more is asked about several times


@dataclass(frozen=True)
class Rules:
    k: int
    exclude_seen: bool
    keep_logged: float
    baselines: Collection[str] = BASELINES

    def of_lists(self, split: Split) -> ListRule:
        return ListRule(self.k, self.exclude_seen, split.facts.has_baskets)


@dataclass(frozen=True)
class Trial:
    split: Split
    rules: Rules
    model: Model
    correction: Correction
    epochs: int  # that the kept weights had
    validation_ndcg: float | None
    train_seconds: float  # without validation
    examples_per_second: float

    def retriever(self) -> Retriever:
        rule = self.rules.of_lists(self.split)
        return Retriever(self.model, Terms.of(self.model, self.split.item_stats, [self.correction]), rule)

    def test(self) -> Measured:
        evaluator = Evaluator(self.split.tested_users(), self.split.item_stats, self.rules.of_lists(self.split))
        return evaluator.measure(self.model, self.correction)

    def among_shown(self) -> dict[str, NDArray[np.float64]]:
        """How each test user who also has unclicked test items has their own test items ranked."""
        users = self.split.tested_users().filter(pc.list_value_length(pc.field("unclicked")) > 0)
        sides = [users[side].combine_chunks() for side in ("targets", "unclicked")]
        owners = np.concatenate([np.array(pc.list_parent_indices(side), dtype=np.int64) for side in sides])
        items = np.concatenate([positions(side.flatten(), self.model.vocabulary.ids) for side in sides])
        order = np.argsort(owners, kind="stable")
        owners, retriever = owners[order], self.retriever()
        places = (np.arange(len(owners)) - np.searchsorted(owners, owners)) % SHOWN_PER_ROW
        rows, shown = (places == 0).cumsum() - 1, np.full((np.count_nonzero(places == 0), SHOWN_PER_ROW), NONE)
        shown[rows, places] = items[order]
        queries = retriever.queries(Request.of(users.take(owners[places == 0]), "history"))
        scores = retriever.scorer.scores(queries, shown)[rows, places]
        scored = owners, scores, order < len(sides[0].flatten())
        return {"auc": auc_by_user(*scored), "ndcg_among_shown": ndcg_among_shown(*scored, self.rules.k)}


def run_trial(
    split: Split, settings: RecipeSettings, rules: Rules, device: torch.device, source: bytes | None = None
) -> Trial:
    settings, item_stats, last_day = (
        resolve_auto(settings, split.facts.profile),
        split.item_stats,
        split.items.last_day(),
    )
    procedure = Procedure(
        settings.name, split.corpus, split.items, partial(start_of, timezone=split.facts.timezone), device
    )
    # Clicks as evidence would undo what a model has learned from impressions.
    evidence = "impressions" if settings.has_own_prior else "clicks"
    exposure = split.items.exposure_from(date.min, item_stats.vocabulary) if settings.has_own_prior else None
    validation = Evaluator(split.table("validation"), item_stats, rules.of_lists(split), exposure)
    model, correction = (
        procedure.untrained(settings, source, last_day),
        replace(untuned_correction(settings.towers), half_life=None),
    )
    stopping, began = EarlyStopping(model, validation, correction), time.monotonic()
    fitted = procedure.train(model, last_day, stopping.goes_on)
    rate = stopping.epochs_made * fitted.examples / (time.monotonic() - began - stopping.seconds)
    model = fitted.model
    if settings.blend:
        model = replace(model, combiner=fitted_combiners(model, [validation], evidence)[0])
    seconds, correction = (
        time.monotonic() - began - stopping.seconds,
        replace(untuned_correction(settings), half_life=None),
    )
    if len(validation.panel):
        # Under keys that no entry's name can be.
        models = {settings.name: model} | {
            f"the baseline {recipe}": Model.untrained(
                RecipeSettings.model_validate(recipe), item_stats.vocabulary, device
            )
            for recipe in (rules.baselines if settings.strength == "auto" else ())
        }
        correction = validation.tune(models, {}, evidence, rules.keep_logged)[settings.name].correction
    return Trial(split, rules, model, correction, stopping.kept_epoch, stopping.kept_ndcg, seconds, rate)
