"""Time our `sasrec` and RePlay's to NDCG@10 of 0.045 on Amazon Beauty, turn about.

    python benchmarks/speed.py --json

Both get the same split, threads and memory allocator, and the same code scores their vectors after each pass, off
the clock. Neither stops early, so both train on all but each user's last review. Ours runs with its defaults. RePlay
is installed under WORK on first use.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import gettempdir

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from data_sets import prepare
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from evenhand.benchmark.split import Split
from evenhand.training.data.queries import Queries, Request
from evenhand.training.data.shards import Selection
from evenhand.training.data.vocabulary import Vocabulary
from evenhand.training.evaluation.metrics import accuracy
from evenhand.training.evaluation.targets import Targets
from evenhand.training.fit.corpus import Corpus
from evenhand.training.fit.trainer import train
from evenhand.training.recipes.model import Model
from evenhand.training.settings.lists import ListRule
from evenhand.training.settings.recipe import RecipeSettings

GOAL, K, MOST_PASSES, LENGTH = 0.045, 10, 60, 50
PEER = "replay-rec[torch]==0.22.0"
# Without them, the peer spends much of its time giving memory back to the system.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "8000000000", "MALLOC_MMAP_MAX_": "0"}
CPU = torch.device("cpu")


class Race:
    def __init__(self, work: Path) -> None:
        self.work, split = work, Split(work / "beauty")
        if not split.is_complete:
            prepare("beauty", split.folder)
        users, catalogue = split.tested_users(), split.table("items")
        self.vocabulary = Vocabulary.build(
            pc.list_flatten(users["history"]), catalogue, split.item_stats.vocabulary.fields
        )
        self.targets = Targets.of(users, self.vocabulary)
        self.histories = Queries.of(Request(users["history"]), self.vocabulary, CPU, ListRule(10, True)).clicks
        np.savez(work / "sequences.npz", items=len(self.vocabulary), histories=self.histories.recent(LENGTH))
        times = [list(range(length)) for length in pc.list_value_length(users["history"]).to_pylist()]
        shard = {"user_id": users["user_id"], "draw": range(len(users)), "items": users["history"], "times": times}
        pq.write_table(pa.table(shard), work / "shard.parquet")
        self.corpus = Corpus([work / "shard.parquet"])

    def ndcg(self, users: Tensor, items: Tensor) -> float:
        lists = []
        for rows in torch.arange(len(users)).split(512):
            scores, seen = users[rows] @ items.T, self.histories.take(rows)
            scores[seen.owners(), seen.items] = -torch.inf
            lists.append(scores.topk(K).indices)
        return accuracy(self.targets.ranks(torch.cat(lists).numpy()), self.targets, K)["ndcg"].value

    def peer(self, python: Path, seed: int) -> float:
        command = [str(python), str(Path(__file__).with_name("peer_sasrec.py")), str(self.work), str(seed)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
            assert peer.stdin
            assert peer.stdout
            for done in range(1, MOST_PASSES + 1):
                print(file=peer.stdin, flush=True)
                seconds, vectors = float(peer.stdout.readline()), np.load(self.work / "vectors.npz")
                if _reached("RePlay", done, seconds, self.ndcg(*(torch.from_numpy(vectors[side]) for side in vectors))):
                    return seconds
        raise SystemExit(f"RePlay did not reach {GOAL}")

    def ours(self, seed: int) -> tuple[float, float]:
        """Seconds, from the shards on disk, and the operations in matrix products a second."""
        began, reached = time.perf_counter(), []
        model = Model.untrained(RecipeSettings.model_validate({"recipe": "sasrec", "seed": seed}), self.vocabulary, CPU)
        network, examples = model.network, self.corpus.examples(model, Selection())
        assert network is not None

        @torch.no_grad()
        def goes_on(done: int, planned: int) -> bool:
            nonlocal began
            seconds = time.perf_counter() - began
            users = torch.cat(
                [network.user_vectors(rows) for rows in self.histories.recent(model.settings.history).split(1024)]
            )
            items = network.item_vectors(torch.arange(len(self.vocabulary)))
            if _reached("evenhand", done, seconds, self.ndcg(users[:, 0], items)):
                reached.append((seconds, done))
            began = time.perf_counter() - seconds
            return not reached

        train(model, self.corpus, examples, goes_on)
        if not reached:
            raise SystemExit(f"evenhand did not reach {GOAL}")
        with FlopCounterMode(display=False) as counter:
            network.train().loss(next(examples.shuffled(torch.Generator())), torch.tensor(0.0)).backward()
        ((seconds, passes),) = reached
        return seconds, counter.get_total_flops() * passes * examples.steps / seconds


def _reached(who: str, passes: int, seconds: float, ndcg: float) -> bool:
    print(f"{who}: NDCG {ndcg:.4f} after {passes} passes and {seconds:.1f} s", file=sys.stderr)
    return ndcg >= GOAL


def installed_peer(folder: Path) -> Path:
    python, done = folder / "bin/python", folder / "installed"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        same_torch = f"torch=={torch.__version__.partition('+')[0]}"
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEER, same_torch], check=True, stdout=sys.stderr)
        done.touch()
    return python


def product_rate() -> float:
    """Operations a second in a large float32 product, at best."""
    matrix, times = torch.randn(1024, 1024), []
    for _ in range(20):
        began = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - began)
    return 2 * 1024**3 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, default=Path(gettempdir(), "evenhand-speed"))
    parser.add_argument("--rounds", type=int, default=3, help="each with its own seed; the medians count")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    settings = ALLOCATOR | {"OMP_NUM_THREADS": str(args.threads)}
    if not settings.items() <= os.environ.items():  # both are read as a process starts
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | settings)
    race, python = Race(args.work), installed_peer(args.work / "replay")
    rounds = [(race.peer(python, seed), *race.ours(seed)) for seed in range(args.rounds)]
    peer, ours, rate = map(median, zip(*rounds, strict=True))
    best = product_rate()
    result = {
        "peer_seconds": peer,
        "our_seconds": ours,
        "ratio": peer / ours,
        "matrix_gflops": best / 1e9,
        "share_of_matrix_rate": rate / best,
    }
    print(json.dumps(result) if args.json else "\n".join(f"{name}: {value:.2f}" for name, value in result.items()))


if __name__ == "__main__":
    main()
