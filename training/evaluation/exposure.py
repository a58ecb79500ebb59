"""How lists spread over the items, beside how the log's clicks do. Imports no torch."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..data.vocabulary import NONE, Indices
from .intervals import Ratio, jackknife_interval
from .targets import Targets

LORENZ_POINTS = 200


def list_counts(lists: Indices, items: int) -> Indices:
    """[M] how many of the lists [U, k] hold each item."""
    return np.bincount(lists[lists != NONE], minlength=items)


def coverage(counts: Indices) -> float:
    return np.count_nonzero(counts) / max(1, len(counts))


def gini(counts: Indices) -> float:
    size = len(counts)
    return float((2 * np.arange(1, size + 1) - size - 1) @ np.sort(counts) / max(1, size * counts.sum()))


def lorenz(counts: Indices) -> list[float]:
    """The share of the total that the least counted items hold, at even steps from none of them to all."""
    running = np.concatenate([[0], np.sort(counts).cumsum() / max(1, counts.sum())])
    steps = np.linspace(0, len(counts), LORENZ_POINTS + 1)
    return [round(float(share), 5) for share in np.interp(steps, np.arange(len(running)), running)]


def average_popularity(lists: Indices, targets: Targets, clicks: Indices) -> Ratio:
    lengths = (lists != NONE).sum(axis=1)
    return targets.mean(np.where(lists != NONE, clicks[lists], 0).sum(axis=1) / lengths.clip(1), lengths > 0)


def spread(lists: Indices, users: Indices, eligible: NDArray[np.bool_]) -> dict[str, float]:
    """Over the eligible items [M], with 95% intervals, for the lists [U, k] of users [U]."""
    statistics: dict[str, Callable[[Indices], float]] = {
        "distinct_items": lambda counts: int(np.count_nonzero(counts)),
        "coverage": coverage,
        "gini": gini,
    }

    def of_rows(statistic: Callable[[Indices], float], kept: NDArray[np.bool_]) -> float:
        return statistic(list_counts(lists[kept], len(eligible))[eligible])

    found: dict[str, float] = {}
    for name, statistic in statistics.items():
        low, high = jackknife_interval(partial(of_rows, statistic), users)
        most = float(eligible.sum()) if name == "distinct_items" else 1.0
        value = of_rows(statistic, np.ones(len(lists), dtype=bool))
        found |= {name: value, f"{name}_low": max(0.0, low), f"{name}_high": min(most, high)}
    return found


def histogram(counts: Indices, clicks: Indices) -> dict[str, float]:
    """Each bucket's share of list slots, clicks and items. Bucket b holds the items with 2^(b-1) to 2^b - 1 clicks."""
    buckets = np.ceil(np.log2(clicks + 1)).astype(np.int64)
    found = {}
    for name, weights in ("list", counts), ("click", clicks), ("item", np.ones(len(clicks))):
        for bucket, total in enumerate(np.bincount(buckets, weights)):
            found[f"bucket_{bucket}_{name}_share"] = float(total / max(1, weights.sum()))
    return found
