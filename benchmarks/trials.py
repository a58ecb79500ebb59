"""Train and test recipes on prepared splits, several at a time, keeping each result so that a rerun resumes."""

import json
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

import evenhand.training
from evenhand.benchmark.split import Split
from evenhand.benchmark.trial import Rules, run_trial
from evenhand.storage.files import replacing
from evenhand.storage.fingerprints import fingerprint, folder_digest
from evenhand.training.settings.recipe import RecipeSettings

RULES = Rules(k=10, exclude_seen=True, keep_logged=0.8)

Outcome = dict[str, NDArray[np.float64]]  # by measure; for a rate, what each user earned and could have [2, U]


@dataclass(frozen=True)
class Job:
    split: Path
    entry: str  # of `models`, as JSON
    seed: int
    device: str

    @property
    def settings(self) -> RecipeSettings:
        return RecipeSettings.model_validate(json.loads(self.entry) | {"seed": self.seed})

    @property
    def file(self) -> Path:
        code = folder_digest(Path(evenhand.training.__file__).parent, "*.py")
        return self.split / "results" / f"{fingerprint(code, self.settings, self.device)}.npz"


def outcomes(jobs: Iterable[Job], processes: int) -> dict[Job, Outcome]:
    """Each process has one thread. Only one uses the GPU, so that its speed is not shared."""
    jobs = list(dict.fromkeys(jobs))
    context = get_context("spawn")
    with ProcessPoolExecutor(processes, context) as cpu, ProcessPoolExecutor(1, context) as gpu:
        for future in [
            (cpu if job.device == "cpu" else gpu).submit(_run, job) for job in jobs if not job.file.exists()
        ]:
            future.result()
    return {job: dict(np.load(job.file)) for job in jobs}


def _run(job: Job) -> None:
    torch.set_num_threads(1)
    split = Split(job.split)
    trial = run_trial(split, job.settings, RULES, torch.device(job.device))
    test, shown = trial.test(), trial.among_shown()
    ndcg, is_short = test.ratios["ndcg"].earned, test.ratios["short_history_hit_rate"].possible > 0
    names = {"NDCG": "ndcg", "hit rate": "hit_rate", "tail recall": "tail_hit_rate", "cold recall": "cold_hit_rate"}
    outcome = {title: [test.ratios[name].earned, test.ratios[name].possible] for title, name in names.items()} | {
        "NDCG, short histories": [ndcg * is_short, is_short],
        "AUC": [shown["auc"], np.ones_like(shown["auc"])],
        "NDCG, own rows": [shown["ndcg_among_shown"], np.ones_like(shown["auc"])],
        "distinct items": test.lists,
        "examples a second": trial.examples_per_second,
    }
    job.file.parent.mkdir(exist_ok=True)
    with replacing(job.file) as draft, draft.open("wb") as stream:
        np.savez_compressed(stream, **{name: np.array(value, dtype=np.float32) for name, value in outcome.items()})
    print(f"{job.split.name} {job.entry} seed {job.seed}: {trial.train_seconds:.0f} s", file=sys.stderr)
