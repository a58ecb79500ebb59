"""Register each new model, and the incumbent if it stays, and see that every version loads and answers."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from evenhand.blocklist import Blocklist
from evenhand.errors import RunError
from evenhand.facts import Evaluated, Registered, Registration, Sequenced, Trained, Version
from evenhand.home import parquet_files
from evenhand.packaging import package
from evenhand.registry import Entry, Registry, open_registry
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.steps.moments import served_moment
from evenhand.store import fingerprint
from evenhand.training.item_terms import ItemTerms
from evenhand.training.model_files import load_model
from evenhand.training.moment import Moment
from evenhand.training.retriever import Retriever
from evenhand.training.settings import RecipeSettings

log = logging.getLogger(__name__)

SAMPLED_USERS = 2000


def outside(run: Run, model: None) -> int:
    with open_registry(run.config) as registry:
        return registry.claim()


def execute(job: Job) -> Output:
    run = job.run
    evaluated, moment = run.facts("evaluate", Evaluated), served_moment(run)
    if not moment.eligible.any():
        raise RunError(f"No item is available on {run.day}. Check items.available_from and items.available_until.")
    blocklist, versions = Blocklist.of(run.home), {}
    with open_registry(run.config) as registry:
        for name, judged in evaluated.models.items():
            if judged.verdict == "replaced":
                continue
            key = fingerprint(run.result("evaluate").identity, name)
            number, earlier = registry.find(key), Version.read(run.home.version(key))
            incumbent = run.facts(f"train.{name}", Trained).incumbent
            version = Version(
                fingerprint=key,
                origin=key,
                blocklist=earlier.blocklist if number and earlier else blocklist.digest,
                parent=incumbent.origin if incumbent else None,
                day=run.day,
                recipe=judged.recipe,
                dial=judged.dial,
                weights=f"{run.result(f'train.{name}').folder}/served",
                sequences=f"{run.result('sequences').folder}/shards",
            )
            version.write(run.home.version(key))
            if number is None:
                number = _register(registry, run, version, _entry(run, name, evaluated), moment, blocklist)
                log.info("%s: registered as version %d", name, number)
            registry.require_answer(number, moment.vocabulary.ids[int(moment.clicks.argmax())].as_py())
            versions[name] = Registration(number=number, version=version)
    return Output(Registered(versions=versions, winner=evaluated.winner))


def _register(
    registry: Registry, run: Run, version: Version, entry: Entry, moment: Moment, blocklist: Blocklist
) -> int:
    model, rule = load_model(run.home.path(version.weights), torch.device("cpu")), run.config.candidates
    retriever = Retriever(model, ItemTerms.of(model, moment, version.dial), rule.k, rule.exclude_seen, blocklist.items)
    if model.network is not None and moment.eligible.sum() >= rule.index_from:
        if found := retriever.add_index(_sampled_users(run.home.path(version.sequences))):
            log.info("%s: its index finds %.1f%% of the exact lists", entry.name, 100 * found["index_recall"])
        else:
            log.warning("%s: no index keeps the exact lists, so every item is scored", entry.name)
        entry = replace(entry, metrics={**entry.metrics, **found})
    with TemporaryDirectory() as scratch:
        return registry.register(version.fingerprint, package(retriever, Path(scratch)), entry)


def _sampled_users(sequences: Path) -> pa.Table:
    """Users are dealt to shards by hash, so one shard is a fair sample."""
    users = pq.read_table(parquet_files(sequences)[-1], columns=["user_id", "draw", "items"])
    return users.take(pc.sort_indices(users["draw"])[:SAMPLED_USERS])


def _entry(run: Run, name: str, evaluated: Evaluated) -> Entry:
    judged, trained = evaluated.models[name], run.facts(f"train.{name}", Trained)
    return Entry(
        name=f"{run.day} {name}",
        description=f"{judged.verdict.capitalize()}. {evaluated.reason}",
        tags={
            "date": str(run.day),
            "model": name,
            "recipe": judged.recipe,
            "evidence": evaluated.evidence,
            "verdict": judged.verdict,
            "reason": evaluated.reason,
        },
        params={
            **(_flattened(trained.settings) if trained.settings else {}),
            **run.config.candidates.model_dump(),
            "strength": judged.strength,
            "half_life_hours": judged.dial.half_life,
            "window_days": run.config.window_days,
            **run.facts("sequences", Sequenced).model_dump(include={"holdout_from", "click_by_click"}),
        },
        metrics=judged.metrics,
        curves=trained.curves,
    )


def _flattened(settings: RecipeSettings) -> dict[str, Any]:
    """With keys like `encoder.kind` and `tasks.u2u.weight`, by which MLflow can search and compare runs."""
    tasks = {task.kind: task.model_dump(exclude={"kind"}) for task in settings.tasks}
    nested = settings.model_dump() | {"tasks": tasks, "options": json.dumps(settings.options)}
    return {str(key): value for key, value in pd.json_normalize(nested).iloc[0].items()}
