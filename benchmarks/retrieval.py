"""Time a home's champion: its index beside exact search, and one request through MLflow.

    python benchmarks/retrieval.py CONFIG [--items 50000 200000]

`--items` also builds indexes for its towers on random parts of its catalogue, to show from what size one pays.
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
from evenhand.training.data.queries import Request
from evenhand.training.retrieval.item_bias import ItemBias
from evenhand.training.scorers.index_tuning import recall
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.scorers.terms import Terms

USERS, REQUESTS = 4000, 300


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def compared(retriever: Retriever, users: pa.Table) -> list[float]:
    """The lists through the index, beside those of the same model without it."""
    queries, k = retriever.queries(Request.of(users)), retriever.rule.k
    without = Retriever(retriever.model, retriever.terms, retriever.rule)
    (exact, slow), (found, quick) = (timed(partial(own.scorer.lists, queries, k)) for own in (without, retriever))
    same_ids = np.mean([np.isin(right, other).mean() for right, other in zip(exact.items, found.items, strict=True)])
    times = [1000 * seconds / len(users) for seconds in (slow, quick)]
    return [len(retriever.model.vocabulary), *times, slow / quick, recall(found.scores, exact.scores), same_ids]


def towers_on_part_of(retriever: Retriever, count: int) -> Retriever:
    (whole,), vocabulary = retriever.terms.biases, retriever.model.vocabulary
    kept = np.sort(np.random.default_rng(0).permutation(len(vocabulary))[:count])
    smaller = replace(
        vocabulary, ids=vocabulary.ids.take(kept), tokens=tuple(tokens[kept] for tokens in vocabulary.tokens)
    )
    terms = Terms([ItemBias(whole.personal[kept], whole.prior[kept])])
    return Retriever(retriever.model.towers_alone.carried_to(smaller), terms, retriever.rule)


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
    for part in (towers_on_part_of(champion, count) for count in args.items):
        _, seconds = timed(partial(part.add_index, Request.of(others)))
        rows.append([*compared(part, users), seconds])
    rows += [compared(champion, users)] if champion.has_index else []
    header = ["Items", "Exact, ms a user", "Index", "Ratio", "Recall", "Recall by id", "Seconds to build and tune"]
    print(tabulate(rows, header, "github", floatfmt=".3g", intfmt=","))

    asked, batch = users[:REQUESTS].to_pylist(), champion.recommend(Request.of(users))["items"].to_pylist()
    print(f"\nOne history through MLflow, {chosen.version.recipe} with {len(champion.model.vocabulary):,} items")
    for columns in {"history": "items"}, {"history": "items", "times": "times"}:
        requests = [pd.DataFrame({name: [user[key]] for name, key in columns.items()}) for user in asked]
        answers, seconds = zip(*(timed(partial(served.predict, request)) for request in requests), strict=True)
        same = np.mean([answer["items"][0] == own for answer, own in zip(answers, batch, strict=False)])
        middle, slowest = 1000 * np.percentile(seconds, [50, 99])
        print(
            f"{' and '.join(columns)}: median {middle:.1f} ms, 99th percentile {slowest:.1f}, {same:.1%} as the batch"
        )


if __name__ == "__main__":
    main()
