"""`evenhand benchmark`: one recipe on the whole log, scored against every item."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from evenhand.benchmark.splitting import write_split
from evenhand.benchmark.trial import Rules, Trial, run_trial
from evenhand.config.device import device_for
from evenhand.config.own_recipes import recipe_source
from evenhand.config.settings import Config
from evenhand.errors import RunError
from evenhand.storage.table_files import ranked_rows, require_table_file, write_tables
from evenhand.training.data.queries import Request

USERS_PER_BATCH = 20_000


def benchmark(
    config: Config, model: str, k: int, test: Path | None, pool: Path | None, out: Path | None
) -> dict[str, Any]:
    settings = config.entry_or_recipe(model)
    source = recipe_source(settings, config.file.parent)
    if out:
        require_table_file(out)
    with TemporaryDirectory() as scratch:
        split = write_split(config, Path(scratch), test, pool, [settings])
        if not len(split.tested_users()):
            raise RunError(
                f"{test} has no click by a known user." if test else "No user has two clicks to leave one out."
            )
        rules = Rules(k, config.candidates.exclude_seen, config.gate.keep_logged, config.baselines)
        trial = run_trial(split, settings, rules, device_for(config.execution.training, "train"), source)
        if out:
            write_tables(_candidates(trial), out)
        return {
            "model": settings.name,
            "k": k,
            **trial.test().metrics,
            **{name: float(values.mean()) for name, values in trial.among_shown().items() if len(values)},
            "strength": trial.model.settings.strength_under(trial.correction),
            "half_life_hours": trial.correction.half_life,
            "epochs": trial.epochs,
            "validation_ndcg": trial.validation_ndcg,
            "train_seconds": trial.train_seconds,
            "examples_per_second": trial.examples_per_second,
        }


def _candidates(trial: Trial) -> Iterator[pa.Table]:
    retriever = trial.retriever()
    for users in trial.split.table("test").to_batches(USERS_PER_BATCH):
        lists = retriever.recommend(Request.of(users, "history"))
        yield ranked_rows(lists.add_column(0, "user_id", users["user_id"]))
