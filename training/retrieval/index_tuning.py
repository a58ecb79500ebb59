"""Build an index, find the least effort at which it keeps the exact lists, and measure how well it does."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from .index import Effort, Index
from .queries import Queries
from .searcher import Searcher

WANTED_RECALL = 0.975
# Cells, and depth as a multiple of k. Beyond the last, exact search is nearly as fast.
LADDER = ((4, 2), (8, 3), (16, 4), (32, 6), (64, 8), (128, 16), (256, 32))
ROUNDING = 1e-4


def tuned_index(searcher: Searcher, sample: Queries, k: int) -> tuple[Index, float] | None:
    """With its recall. Half of the sampled users tune it, and half measure it. None if no effort is enough."""
    rows, vectors = sample.encoded()
    if len(rows) < 2:
        return None
    index = Index.build(searcher.items, searcher.bias, float(vectors.norm(dim=2).mean()) or 1)
    tuning, measuring = (sample.take(torch.tensor(rows[half::2])) for half in (0, 1))
    exact = searcher.lists(tuning, k).scores
    for cells, depth in LADDER:
        index = replace(index, effort=Effort(cells, depth * max(k, 32)))
        if recall(searcher.lists(tuning, k, index).scores, exact) >= WANTED_RECALL:
            return index, recall(searcher.lists(measuring, k, index).scores, searcher.lists(measuring, k).scores)
    return None


def recall(found: NDArray[np.float32], exact: NDArray[np.float32]) -> float:
    """Of lists given by their scores [U, k]. An item that ties with an exact list's last counts as found."""
    return float((found >= exact[:, -1:] - ROUNDING).mean())
