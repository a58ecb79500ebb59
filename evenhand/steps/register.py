"""Register each new model, and the incumbent if it stays, and see that every version loads and answers."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from evenhand.errors import RunError
from evenhand.pipeline.model_job import ModelJob
from evenhand.pipeline.results import (
    Evaluation,
    RegisteredVersion,
    Registration,
    TrainedModel,
)
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.client import Entry, Registry, open_registry
from evenhand.registry.packaging import package
from evenhand.registry.versions import Version
from evenhand.storage.fingerprints import fingerprint
from evenhand.storage.layout import parquet_files
from evenhand.training.data.item_stats import ItemStats
from evenhand.training.data.queries import Request
from evenhand.training.recipes.model_files import load_model
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.scorers.terms import Terms
from evenhand.training.settings.lists import ListRule
from evenhand.training.settings.recipe import RecipeSettings

log = logging.getLogger(__name__)

SAMPLED_USERS = 2000


@dataclass
class Register(ModelJob):
    trained: Mapping[str, TrainedModel]
    evaluation: Evaluation

    @cached_property
    def external(self) -> int:
        """Tells one registry from another."""
        with open_registry(self.config.name, self.run.home) as registry:
            return registry.claim()

    def execute(self) -> Registration:
        home, day = self.run.home, self.run.day
        item_stats = self.items.with_co_visits(self.items.stats_after(day), "whole")
        if not item_stats.eligible.any():
            raise RunError(f"No item is available on {day}. Check items.available_from and items.available_until.")
        most_clicked = item_stats.vocabulary.ids[int(item_stats.clicks.argmax())].as_py()
        blocklist, versions = Blocklist.of(home), {}
        with open_registry(self.config.name, home) as registry:
            for name in (name for name, model in self.evaluation.models.items() if model.verdict != "replaced"):
                key = fingerprint(self.evaluation.identity, name)
                number, earlier = registry.find(key), Version.read(home.version(key))
                version = self._version(name, key, earlier.blocklist if number and earlier else blocklist.digest)
                version.write(home.version(key))
                if number is None:
                    number = self._register(registry, name, version, item_stats, blocklist)
                    log.info("%s: registered as version %d", name, number)
                registry.require_answer(number, most_clicked)
                versions[name] = RegisteredVersion(number=number, version=version)
        return Registration(versions=versions, winner=self.evaluation.winner)

    def _version(self, name: str, key: str, blocklist: str) -> Version:
        trained, evaluated = self.trained[name], self.evaluation.models[name]
        return Version(
            fingerprint=key,
            origin=key,
            blocklist=blocklist,
            parent=trained.incumbent.origin if trained.incumbent else None,
            day=self.run.day,
            recipe=evaluated.recipe,
            correction=evaluated.correction,
            vector_correction=evaluated.vector_correction,
            weights=self.run.home.name_of(trained.served),
            sequences=self.run.home.name_of(self.sequences.shards),
            cold_day=trained.cold_day,
            standing=self.evaluation.standing if name == self.evaluation.winner else 1,
        )

    def _register(
        self, registry: Registry, name: str, version: Version, item_stats: ItemStats, blocklist: Blocklist
    ) -> int:
        model, entry = load_model(self.trained[name].served, torch.device("cpu")), self._entry(name)
        terms = Terms.of(model, item_stats, [version.correction], version.vector_correction)
        retriever = Retriever(model, terms, self._list_rule, blocklist.items)
        if retriever.scorer.searches and item_stats.eligible.sum() >= self.config.candidates.index_from:
            if "index_recall" in (found := retriever.add_index(Request.of(_sampled_users(self.sequences.shards)))):
                log.info("%s: its index finds %.1f%% of the exact lists", entry.name, 100 * found["index_recall"])
            else:
                log.warning("%s: no index keeps the exact lists, so every item is scored", entry.name)
            entry = replace(entry, metrics={**entry.metrics, **found})
        with TemporaryDirectory() as scratch:
            return registry.register(version.fingerprint, package(retriever, Path(scratch)), entry)

    @property
    def _list_rule(self) -> ListRule:
        """Lists made within a visit meet items that are newer than the model.

        But where the catalogue has dates, or histories go back before the window, an unknown item may be a retired one.
        """
        rule, items = self.config.list_rule, self.config.items
        may_be_retired = self.snapshot.earlier or (items and (items.available_from or items.available_until))
        repeats_unknown = self.sequences.click_by_click and not rule.exclude_seen and not may_be_retired
        return replace(rule, repeats_unknown=repeats_unknown)

    def _entry(self, name: str) -> Entry:
        evaluation, evaluated, trained = self.evaluation, self.evaluation.models[name], self.trained[name]
        return Entry(
            name=f"{self.run.day} {name}",
            description=f"{evaluated.verdict.capitalize()}. {evaluation.reason}",
            tags={
                "date": str(self.run.day),
                "model": name,
                "recipe": evaluated.recipe,
                "evidence": evaluation.evidence,
                "verdict": evaluated.verdict,
                "reason": evaluation.reason,
            },
            params={
                **(_flattened(trained.settings) if trained.settings else {}),
                **self.config.candidates.model_dump(),
                "strength": evaluated.strength,
                "half_life_hours": evaluated.correction.half_life,
                "window_days": self.config.window_days,
                **self.sequences.model_dump(include={"holdout_from", "click_by_click"}),
            },
            metrics=evaluated.metrics,
            curves=trained.curves,
        )


def _sampled_users(sequences: Path) -> pa.Table:
    """Users are dealt to shards by hash, so one shard is a fair sample."""
    users = pq.read_table(parquet_files(sequences)[-1], columns=["user_id", "draw", "items", "times"])
    return users.take(pc.sort_indices(users["draw"])[:SAMPLED_USERS])


def _flattened(settings: RecipeSettings) -> dict[str, Any]:
    """With keys like `encoder.kind` and `tasks.u2u.weight`, by which MLflow can search and compare runs."""
    tasks = {task.kind: task.model_dump(exclude={"kind"}) for task in settings.tasks}
    nested = settings.model_dump() | {"tasks": tasks, "options": json.dumps(settings.options)}
    return {str(key): value for key, value in pd.json_normalize(nested).iloc[0].items()}
