"""Build an index, find the least effort at which it keeps the exact lists, and measure how well it does."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .index import Effort, Index
from .retrieval import Ranker
from .vectors import encoded_users

WANTED_RECALL = 0.975
# Cells, and depth as a multiple of k. Beyond the last, exact search is nearly as fast.
LADDER = ((4, 2), (8, 3), (16, 4), (32, 6), (64, 8), (128, 16), (256, 32))
ROUNDING = 1e-4


def tuned_index(ranker: Ranker, users: pa.Table, k: int) -> tuple[Index, float] | None:
    """With its recall, from a sample of user_id and clicked `items`. Half tune, and half measure."""
    known, vectors = encoded_users(ranker.model, users)
    if len(known) < 2:
        return None
    index = Index.build(ranker.items, ranker.personal, float(vectors.norm(dim=2).mean()) or 1)
    tuning, measuring = known[::2], known[1::2]

    def scores(sample: pa.Table, index: Index | None = None) -> NDArray[np.float32]:
        return ranker.rank(sample["items"], k, sample["user_id"], index=index).scores

    exact = scores(tuning)
    for cells, depth in LADDER:
        index = replace(index, effort=Effort(cells, depth * max(k, 32)))
        if recall(scores(tuning, index), exact) >= WANTED_RECALL:
            return index, recall(scores(measuring, index), scores(measuring))
    return None


def recall(found: NDArray[np.float32], exact: NDArray[np.float32]) -> float:
    """Of lists given by their scores [U, k]. An item that ties with an exact list's last counts as found."""
    return float((found >= exact[:, -1:] - ROUNDING).mean())
