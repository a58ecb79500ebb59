"""Time a home's champion: its index beside exact search, and one request through MLflow.

    python benchmarks/retrieval.py CONFIG [--items 50000 200000]

`--items` also builds indexes for random parts of its catalogue, to show from what size one pays.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from tabulate import tabulate

from evenhand.config.loading import load_config
from evenhand.reports.lookup import chosen_version
from evenhand.storage.layout import parquet_files
from evenhand.training.retrieval.item_bias import ItemBias
from evenhand.training.retrieval.queries import Queries
from evenhand.training.scorers.index_tuning import recall
from evenhand.training.scorers.retriever import Retriever

USERS, REQUESTS = 4000, 300


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def compared(retriever: Retriever, users: pa.Table) -> list[float]:
    queries = Queries.of(retriever.model, users["items"], users["user_id"], retriever.exclude_seen)
    rank = partial(retriever.searcher.lists, queries, retriever.k)
    (exact, slow), (found, quick) = timed(rank), timed(partial(rank, index=retriever.index))
    same_ids = np.mean([np.isin(right, other).mean() for right, other in zip(exact.items, found.items, strict=True)])
    times = [1000 * seconds / len(users) for seconds in (slow, quick)]
    return [
        len(retriever.model.vocabulary),
        *times,
        slow / quick,
        recall(found.scores, exact.scores),
        same_ids,
    ]


def part_of(retriever: Retriever, count: int) -> Retriever:
    (whole,), vocabulary = retriever.searcher.biases, retriever.model.vocabulary
    kept = np.sort(np.random.default_rng(0).permutation(len(vocabulary))[:count])
    smaller = replace(
        vocabulary, ids=vocabulary.ids.take(kept), tokens=tuple(tokens[kept] for tokens in vocabulary.tokens)
    )
    bias = ItemBias(whole.personal[kept], whole.prior[kept])
    return Retriever(retriever.model.carried_to(smaller), bias, retriever.k, retriever.exclude_seen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", type=Path)
    parser.add_argument("--items", type=int, nargs="*", default=[])
    args = parser.parse_args()
    config = load_config(args.config)
    with chosen_version(config, None, None) as chosen:
        champion, served, rows = chosen.load(with_blocklist=False), chosen.registry.as_served(chosen.number), []
    shard = pq.read_table(parquet_files(chosen.sequences)[0]).sort_by([("draw", "descending")])
    users, others = shard[:USERS], shard[USERS : USERS + 2000]  # an index is tuned on the lowest draws
    for part in (part_of(champion, count) for count in args.items):
        _, seconds = timed(partial(part.add_index, others))
        rows.append([*compared(part, users), seconds])
    rows += [compared(champion, users)] if champion.index else []
    header = ["Items", "Exact, ms a user", "Index", "Ratio", "Recall", "Recall by id", "Seconds to build and tune"]
    print(tabulate(rows, header, "github", floatfmt=".3g", intfmt=","))

    requests = [pd.DataFrame({"history": [history]}) for history in users["items"][:REQUESTS].to_pylist()]
    middle, slowest = 1000 * np.percentile(
        [timed(partial(served.predict, request))[1] for request in requests], [50, 99]
    )
    items = len(champion.model.vocabulary)
    print(f"\nOne history through MLflow, {items:,} items: median {middle:.1f} ms, 99th percentile {slowest:.1f} ms")


if __name__ == "__main__":
    main()
