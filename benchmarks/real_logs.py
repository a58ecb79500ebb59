"""Put evenhand beside the best few-line baseline on real logs, and print the README's table.

    python benchmarks/real_logs.py WORK [--logs retail globo] [--seeds 0 1 2] [--tuning]

The tasks, their periods and the baselines are the yardstick's. Each log gets the config that `init` writes for it.
Defaults are chosen with `--tuning`, which uses other periods. Figures are kept in WORK, so several of these can run
side by side on different logs, and a last one prints them all.
"""

import argparse
import json
import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import torch
from data_sets import EXAMPLES, SIMULATOR
from tabulate import tabulate

from evenhand.benchmark.split import Split
from evenhand.benchmark.splitting import write_split
from evenhand.benchmark.trial import Rules, Trial, run_trial
from evenhand.config.loading import load_config
from evenhand.config.settings import Config
from evenhand.init.command import initialise
from evenhand.pipeline.results import Evaluation
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_day
from evenhand.reports.lookup import chosen_version
from evenhand.storage.table_files import ranked_rows
from evenhand.training.data.queries import Request
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.settings.evidence import RATES
from evenhand.training.settings.recipe import RecipeSettings

sys.path.append(str(SIMULATOR.parent))
yardstick = import_module("baselines")

CATALOGUES = {"retail": "retail/items.csv.gz", "globo": "globo/articles.csv.gz"}
KUAIRAND_DAYS = {True: ["2022-05-05"], False: ["2022-05-08"]}  # for tuning, and not
BASELINE, ACCURATE, PUBLISHED = "best baseline", "strength 0", "published"

Figures = dict[str, dict[str, Any]]  # for each of those three: `own` (the task's metric), and more


def seeded(config: Config, seed: int, **changes: Any) -> Config:
    models = [
        RecipeSettings.model_validate({"recipe": model.recipe, "seed": seed} | changes) for model in config.models[:2]
    ]
    return config.model_copy(update={"models": (*models, *config.models[2:])})


def at_strength_0(blend: Retriever) -> Retriever:
    """Training does not depend on the strength, so this is what `{recipe: auto, strength: 0}` would serve."""
    return Retriever(blend.model, replace(blend.terms, strengths=[0.0]), blend.rule)


def scored(task: Any, retriever: Retriever) -> dict[str, Any]:
    """Each history is answered on its own, as a request would be."""
    clicks = task.histories.assign(time=task.histories["time"].astype("datetime64[us]").astype("int64"))
    users = (
        pa.Table.from_pandas(clicks)
        .group_by("user_id", use_threads=False)
        .aggregate([("item_id", "list"), ("time", "list")])
    )
    ids, histories = users["user_id"].cast(pa.string()), users["item_id_list"].cast(pa.list_(pa.string()))
    lists = retriever.recommend(Request(histories, None, users["time_list"]), task.k).add_column(0, "user_id", ids)
    found = yardstick.score(task, ranked_rows(lists).to_pandas())
    return found | {"own": found[task.metric], "strength": max(retriever.terms.strengths, default=None)}


def best_baseline(task: Any) -> dict[str, Any]:
    name, found = yardstick.best_baseline(task)
    return found | {"own": found[task.metric], "name": name}


def daily_runs(log: str, period: str, folder: Path, seeds: list[int]) -> Iterator[Figures]:
    task, file = yardstick.TASKS[log](period), folder / "evenhand.yaml"
    task.log.to_parquet(folder / "clicks.parquet")
    catalogue = str(yardstick.DATA / CATALOGUES[log]) if log in CATALOGUES else None
    initialise(file, [str(folder / "clicks.parquet")], catalogue, {}, "UTC")
    baseline = best_baseline(task)
    for seed in seeds:
        run = Run(seeded(load_config(file), seed), date.fromisoformat(period))
        run_day(run)
        with chosen_version(run.config, None, None) as champion, chosen_version(run.config, run.day, "auto") as auto:
            published = scored(task, champion.load(False)) | {"name": champion.version.recipe}
            yield {BASELINE: baseline, ACCURATE: scored(task, at_strength_0(auto.load(False))), PUBLISHED: published}


def trial_of(split: Split, config: Config, k: int, model: int = 0) -> Trial:
    rules = Rules(k, config.candidates.exclude_seen, config.gate.keep_logged)
    return run_trial(split, config.models[model], rules, torch.device("cpu"))


def beauty(period: str, folder: Path, seeds: list[int], features: bool) -> Iterator[Figures]:
    """Leaving one out is no daily run, so it is `evenhand benchmark` that trains, tunes and answers."""
    task, config = yardstick.TASKS["beauty"](period), load_config(EXAMPLES / "beauty.yaml")
    if period == "tuning":
        task = yardstick.last_click(known := task.histories)
        rows = known.rename(columns={"time": "timestamp"}).assign(position=range(len(known)))
        rows.to_parquet(file := folder.absolute() / "events.parquet")
        config = config.model_copy(update={"events": config.events.model_copy(update={"path": str(file)})})
    config = config if features else config.model_copy(update={"items": None})
    split, baseline = write_split(config, folder / "split", None, None, config.models), best_baseline(task)
    for seed in seeds:
        blend = trial_of(split, seeded(config, seed), task.k).retriever()
        yield {BASELINE: baseline, ACCURATE: scored(task, at_strength_0(blend)), PUBLISHED: scored(task, blend)}


def kuairec(period: str, folder: Path, seeds: list[int]) -> Iterator[Figures]:
    """Its test is fully observed. The yardstick has no task for it, so the baselines are evenhand's own."""
    config, data = load_config(EXAMPLES / "kuairec.yaml", needs_times=False), yardstick.DATA / "kuairec"
    split = write_split(config, folder / "split", data / "test.csv.gz", data / "pool.csv", config.models)

    def figures(trial: Trial) -> dict[str, Any]:
        found = trial.test().metrics
        return {
            "own": found["ndcg"],
            "items": found["distinct_items"],
            "name": trial.model.settings.name,
            "strength": trial.correction.strength,
        }

    places = [place for place, model in enumerate(config.models) if model.is_baseline]
    baseline = max((figures(trial_of(split, config, 20, place)) for place in places), key=lambda found: found["own"])
    for seed in seeds:
        trial = trial_of(split, seeded(config, seed), 20)
        accurate = replace(trial, correction=replace(trial.correction, strength=0))
        yield {BASELINE: baseline, ACCURATE: figures(accurate), PUBLISHED: figures(trial)}


def kuairand(period: str, folder: Path, seeds: list[int]) -> Iterator[Figures]:
    """By the gate's evidence, on the test half of the holdout. The baseline is the best of the other models."""
    config = load_config(EXAMPLES / "kuairand.yaml").model_copy(update={"home": str(folder.absolute() / "home")})
    for seed in seeds:
        run_day(run := Run(seeded(config, seed), date.fromisoformat(period)))
        evaluation = run.result(Evaluation)
        found = {
            name: {"own": model.metrics[RATES[evaluation.evidence]], "items": model.metrics["distinct_items"]}
            | {"name": name, "strength": model.strength}
            for name, model in evaluation.models.items()
        }
        yield {PUBLISHED: found.pop("auto"), BASELINE: max(found.values(), key=lambda other: other["own"])}


LOGS: dict[str, Callable[[str, Path, list[int]], Iterator[Figures]]] = {
    **{log: partial(daily_runs, log) for log in ("retail", "globo", "yoochoose")},
    "beauty": partial(beauty, features=True),
    "beauty-ids": partial(beauty, features=False),
    "kuairec": kuairec,
    "kuairand": kuairand,
}


def periods_of(log: str, is_tuning: bool) -> list[str]:
    if log == "kuairec":
        return [] if is_tuning else ["test"]
    if log.startswith("beauty"):
        return ["tuning" if is_tuning else "last"]
    return KUAIRAND_DAYS[is_tuning] if log == "kuairand" else (yardstick.TUNING if is_tuning else yardstick.TESTS)[log]


def table(rows: pd.DataFrame) -> str:
    """Means over periods and seeds, with the range of the seeds' means."""
    lines = []
    for (log, lists), own in rows.groupby(["log", "lists"], sort=False):
        baseline = rows[(rows["log"] == log) & (rows["lists"] == BASELINE)].mean(numeric_only=True)
        mean, by_seed = own.mean(numeric_only=True), own.groupby("seed")["own"].mean()
        lines.append(
            {
                "Log": log,
                "Lists": lists,
                "Are": ", ".join(own["name"].dropna().unique()),
                "Strength": mean.get("strength"),
            }
            | {
                "Metric": mean["own"],
                "Seeds": f"{by_seed.min():.4f} to {by_seed.max():.4f}",
                "Ratio": mean["own"] / baseline["own"],
            }
            | {
                "Inverse popularity": mean.get("weighted"),
                "Its ratio": mean.get("weighted", 0) / baseline.get("weighted", 1),
                "Items": round(mean["items"]),
            }
        )
    frame = pd.DataFrame(lines)
    return tabulate(frame.astype(object).where(frame.notna(), None), "keys", "github", floatfmt=".4g", showindex=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("evenhand.pipeline.runner").setLevel(logging.INFO)
    rows = []
    for log in args.logs:
        for period in periods_of(log, args.tuning):
            (folder := args.work / f"{log}-{period}").mkdir(parents=True, exist_ok=True)
            files = {seed: folder / f"seed-{seed}.json" for seed in args.seeds}
            if missing := [seed for seed, file in files.items() if not file.exists()]:
                shutil.rmtree(folder / "split", ignore_errors=True)
                for seed, figures in zip(missing, LOGS[log](period, folder, missing), strict=True):
                    files[seed].write_text(json.dumps(figures), encoding="utf-8")
                    print(log, period, seed, figures, file=sys.stderr)
            for seed, file in files.items():
                rows += [
                    {"log": log, "seed": seed, "lists": lists, "name": None} | own
                    for lists, own in json.loads(file.read_bytes()).items()
                ]
    print(table(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
