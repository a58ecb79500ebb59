"""Put each method beside its own baseline, with the same encoder and budget, and print the table of docs/models.md.

    python benchmarks/models.py WORK

WORK keeps the splits and the finished runs. Once the splits are there, neither Spark nor the data is needed.
"""

import argparse
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate
from trials import Job, Outcome, outcomes

from evenhand.benchmark.split import Split
from evenhand.training.devices import default_device
from evenhand.training.evaluation.intervals import Ratio, jackknife_interval, paired_interval

# Entries of `models` that are not simply a recipe's name.
VARIANTS: dict[str, dict[str, Any]] = {
    "sasrec, ids only": {"recipe": "sasrec", "tower": {"features": False}},
    "ssl-cfm, pretrained": {"recipe": "ssl-cfm", "tasks": [{"kind": "ssl-cfm", "pretrain_epochs": 50}]},
    "seq2seq, task off": {"recipe": "seq2seq", "tasks": [{"kind": "seq2seq", "weight": 0}]},
    "ccl4rec, task off": {"recipe": "ccl4rec", "tasks": [{"kind": "ccl4rec", "weight": 0}]},
}
SPEED, DISTINCT = "examples a second", "distinct items"
SHORT = ("NDCG", "NDCG, short histories")
RARE = ("NDCG", "tail recall", "cold recall")


@dataclass(frozen=True)
class Comparison:
    data: str
    method: str
    baseline: str
    measures: tuple[str, ...] = ("NDCG",)


COMPARISONS = [
    Comparison("beauty", "sampled-softmax", "popular"),
    Comparison("beauty", "sasrec", "sasrec, ids only"),
    Comparison("beauty", "negative-sampling", "sampled-softmax"),
    Comparison("beauty", "clrec-queue", "sampled-softmax", (DISTINCT, "hit rate")),
    Comparison("world", "clrec-queue", "sampled-softmax", (DISTINCT, "hit rate")),
    Comparison("beauty", "ipw", "clrec-queue"),
    Comparison("beauty", "clrec-batch", "clrec-queue"),
    Comparison("beauty", "clrec-cached", "clrec-queue", (SPEED, "NDCG")),
    Comparison("beauty", "multi-clrec", "clrec-queue"),
    Comparison("world", "multi-clrec", "clrec-queue"),
    Comparison("beauty", "ssl-rfm", "clrec-batch"),
    Comparison("beauty", "ssl-cfm", "clrec-batch"),
    *(
        Comparison(data, method, baseline, RARE)
        for data in ("world", "kuairand")
        for method, baseline in [("ssl-rfm", "clrec-batch"), ("ssl-cfm", "ssl-rfm")]
    ),
    Comparison("world", "ssl-cfm, pretrained", "ssl-cfm", RARE[1:]),
    Comparison("beauty", "seq2seq", "seq2seq, task off", SHORT),
    Comparison("beauty", "u2u", "clrec-batch", SHORT),
    Comparison("beauty", "ccl4rec", "ccl4rec, task off", SHORT),
    *(
        Comparison(data, "mp2", baseline, ("NDCG, own rows", "AUC"))
        for data in ("movielens", "kuairand")
        for baseline in ("neumf", "bpr", "ranknet", "appl", "t3")
    ),
    Comparison("movielens", "mp2", "popular"),
    Comparison("kuairand", "mp2", "popular"),
]


def cells(ours: list[Outcome], theirs: list[Outcome], measure: str) -> list[str]:
    """Both means over the seeds, and their difference with its 95% interval, in bold if that excludes zero."""
    a, b = (np.array([outcome[measure] for outcome in side], dtype=np.float64) for side in (ours, theirs))
    if measure == SPEED:
        return [f"{a.mean():,.0f}", f"{b.mean():,.0f}", f"{a.mean() - b.mean():+,.0f}", ""]
    if measure == DISTINCT:
        low, high = jackknife_interval(lambda kept: distinct(a[:, kept]) - distinct(b[:, kept]), np.arange(a.shape[1]))
        first, second, form = distinct(a), distinct(b), ",.0f"
    else:
        counted = a[0, 1] > 0
        method, baseline = Ratio(*a.mean(axis=0)[:, counted]), Ratio(*b.mean(axis=0)[:, counted])
        first, second, (low, high), form = method.value, baseline.value, paired_interval(method, baseline), ".4f"
    gap, interval = f"{first - second:+{form}}", f"{low:+{form}} to {high:+{form}}"
    return [f"{first:{form}}", f"{second:{form}}", f"**{gap}**" if low * high > 0 else gap, interval]


def distinct(lists_by_seed: NDArray[np.float64]) -> float:
    return float(np.mean([len(np.unique(lists[lists >= 0])) for lists in lists_by_seed]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--device", default=default_device().type, help="speed is always measured on one CPU thread")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--data", nargs="+", help="only the comparisons on these data sets")
    args = parser.parse_args()
    chosen = [comparison for comparison in COMPARISONS if comparison.data in (args.data or [comparison.data])]
    for data in dict.fromkeys(comparison.data for comparison in chosen):
        if not Split(args.work / data).is_complete:
            from data_sets import prepare

            prepare(data, args.work / data)

    def jobs(comparison: Comparison, name: str, measure: str) -> list[Job]:
        entry, device = json.dumps(VARIANTS.get(name, {"recipe": name})), "cpu" if measure == SPEED else args.device
        return [Job(args.work / comparison.data, entry, seed, device) for seed in range(args.seeds)]

    lines = [(comparison, measure) for comparison in chosen for measure in comparison.measures]
    sides = {line: [jobs(line[0], name, line[1]) for name in (line[0].method, line[0].baseline)] for line in lines}
    # The two whose speed is compared run first, side by side.
    order = sorted(lines, key=lambda line: line[1] != SPEED)
    done = outcomes((job for line in order for side in sides[line] for job in side), args.processes)
    rows = []
    for (comparison, measure), (ours, theirs) in sides.items():
        names = (
            [comparison.method, comparison.baseline, comparison.data]
            if measure == comparison.measures[0]
            else ["", "", ""]
        )
        rows.append([*names, measure, *cells([done[job] for job in ours], [done[job] for job in theirs], measure)])
    header = ["Method", "Baseline", "Data", "Measure", "Method's", "Baseline's", "Difference", "Interval"]
    print(tabulate(rows, header, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
