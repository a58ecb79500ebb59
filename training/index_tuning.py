"""Build an index, find the least effort at which it keeps the exact lists, and measure how well it does."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .histories import Histories
from .index import Effort, Index
from .retrieval import Ranker
from .scoring import user_vectors

WANTED_RECALL = 0.975
# Cells, and depth as a multiple of k. Beyond the last, exact search is nearly as fast.
LADDER = ((4, 2), (8, 3), (16, 4), (32, 6), (64, 8), (128, 16), (256, 32))
ROUNDING = 1e-4


def tuned_index(ranker: Ranker, users: pa.Table, k: int) -> tuple[Index, float] | None:
    """With its recall, from a sample of user_id and clicked `items`. Half tune, and half measure."""
    model = ranker.model
    assert model.network is not None
    known = Histories.of(users["items"], model.vocabulary, model.device, users["user_id"])
    rows = (known.lengths > 0).nonzero()[:, 0]
    if len(rows) < 2:
        return None
    scale = float(user_vectors(model.network, known.take(rows)).norm(dim=2).mean())
    index = Index.build(ranker.items, ranker.personal, scale or 1)
    tuning, measuring = (users.take(rows[half::2].numpy()) for half in (0, 1))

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
