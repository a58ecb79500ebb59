"""Build an index, find the least effort at which it keeps the exact lists, and measure how well it does."""

from dataclasses import replace

import numpy as np

from ..data.queries import Queries
from ..data.vocabulary import Floats
from ..retrieval.index import Effort, Index
from ..retrieval.queries import encoded
from .towers import Towers

WANTED_RECALL = 0.975
# Cells, and depth as a multiple of k. Beyond the last, exact search is nearly as fast.
LADDER = ((4, 2), (8, 3), (16, 4), (32, 6), (64, 8), (128, 16), (256, 32))
ROUNDING = 1e-4


def tuned_index(served: Towers, sample: Queries, k: int) -> tuple[Index, float] | None:
    """With its recall. Half of the sampled users tune it, and half measure it. None if no effort is enough."""
    rows = np.flatnonzero(sample.has_clicks)
    if len(rows) < 2:
        return None
    # Blocked items go in too, since a copy of this model may unblock them.
    towers = Towers(served.network, served.unblocked, items=served.items)
    scale = float(encoded(towers.network, sample.take(rows)).vectors.norm(dim=2).mean()) or 1
    index, (tuning, measuring) = (
        Index.build(towers.items, towers.bias, scale),
        (sample.take(rows[n::2]) for n in (0, 1)),
    )
    exact, exact_measured = towers.lists(tuning, k).scores, towers.lists(measuring, k).scores
    for cells, depth in LADDER:
        towers.index, towers.indexed_depth = replace(index, effort=Effort(cells, depth * max(k, 32))), k
        if recall(towers.lists(tuning, k).scores, exact) >= WANTED_RECALL:
            return towers.index, recall(towers.lists(measuring, k).scores, exact_measured)
    return None


def recall(found: Floats, exact: Floats) -> float:
    """Of lists given by their scores [U, k]. An item that ties with an exact list's last counts as found."""
    return float((found >= exact[:, -1:] - ROUNDING).mean())
