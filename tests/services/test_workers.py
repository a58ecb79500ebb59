"""Two torchrun workers on gloo."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load_file

import planted
from evenhand.training.data.shards import Selection
from evenhand.training.fit.corpus import Corpus
from evenhand.training.fit.trainer import train
from evenhand.training.fit.workers import torchrun
from evenhand.training.recipes.model import Model
from projects import SMALL, Project, march, taste_log
from servers import listening_beyond_loopback, running, until

RECIPES = "multi-clrec", "ssl-cfm", "mp2"


def untrained(recipe):
    return Model.untrained(planted.settings_of(recipe), planted.vocabulary_of(with_features=True), planted.CPU)


def corpus_in(folder):
    files = sorted(folder.glob("*.parquet"))
    return Corpus(files, files)


def test_workers_with_unequal_shards_end_with_the_same_weights_and_one_workers_quality(tmp_path):
    users = planted.histories(users=600)
    planted.write_shard(tmp_path / "a.parquet", users[:480])
    planted.write_shard(tmp_path / "b.parquet", users[480:], 480)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(planted.__file__).parent))
        assert torchrun(2, [__file__, str(tmp_path)], tmp_path) == 0

    for recipe in RECIPES:
        first, second = (load_file(tmp_path / f"{recipe}-{rank}.safetensors") for rank in (0, 1))
        together, alone, corpus = untrained(recipe), untrained(recipe), corpus_in(tmp_path)
        together.network.load_state_dict(first)
        train(alone, corpus, corpus.examples(alone, Selection()))
        assert all(torch.equal(first[name], second[name]) for name, _ in alone.network.named_parameters())
        assert planted.share_in_taste(together) > planted.share_in_taste(alone) - 0.03 > 0.85
    queues = (load_file(tmp_path / f"multi-clrec-{rank}.safetensors")["negatives.queue.entries"] for rank in (0, 1))
    assert not torch.equal(*queues)


def test_a_killed_training_resumes_to_the_weights_of_an_undisturbed_one(tmp_path, spark):
    project = Project(tmp_path / "calm").configure(
        models=[{"recipe": "auto", **SMALL, "epochs": 15}],
        execution={"training": {"device": "cpu", "workers": 2, "checkpoint_minutes": 0}},
    )
    project.write("logs/clicks.csv", taste_log([1, 2, 3], users=300))
    project.run(3, "--data-only")
    killed, words = project.copied_to(tmp_path / "killed"), ["step", "train", "--model=auto", f"--date={march(3)}"]
    command = [sys.executable, "-m", "evenhand", *words, "-c", killed.file]

    with running(command, tmp_path / "log") as step:
        until(lambda: list(killed.folder.glob("home/checkpoints/*/training/*.safetensors")), pause=0.02)
        workers = psutil.Process(step.pid).children(recursive=True)
        assert not listening_beyond_loopback(psutil.Process(step.pid))
        step.kill()
        assert not psutil.wait_procs(workers, 60)[1] or all(
            worker.status() == "zombie" for worker in workers if worker.is_running()
        )
    again = subprocess.run(command, capture_output=True, text=True, check=True)
    project.ok(*words)

    assert "resuming after step" in again.stderr
    assert not list(killed.folder.glob("home/checkpoints/*"))
    for weights in "judged", "served":
        calm, resumed = (
            attempt.folder.glob(f"home/data/train/*/{weights}/weights.safetensors") for attempt in (project, killed)
        )
        assert next(calm).read_bytes() == next(resumed).read_bytes()


if __name__ == "__main__":
    from safetensors.torch import save_file

    from evenhand.training.fit.workers import join_group, share_of

    folder = Path(sys.argv[1])
    group = join_group(folder, planted.CPU)
    for recipe in RECIPES:
        model, corpus = untrained(recipe), corpus_in(folder)
        train(model, corpus, share_of(model, corpus, Selection().until, group), group=group)
        save_file(model.network.state_dict(), folder / f"{recipe}-{group.rank}.safetensors")
