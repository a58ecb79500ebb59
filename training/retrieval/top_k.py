"""The exact best k of each row, with ties going to the lower index."""

import numpy as np
import torch
from torch import Tensor

from ..data.vocabulary import NONE

GROUPS_PER_PLACE = 4


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Indices and scores [B, min(k, M)] from scores [B, M], best first. A score of -inf gets the index NONE.

    Selecting among all scores would cost more than computing them. A cheap floor leaves little more than k to sort.
    """
    (height, width), k = scores.shape, min(k, scores.shape[1])
    if not scores.numel():
        return scores.new_empty(height, k, dtype=torch.long), scores[:, :k]
    floors = _floors(scores, k)
    places = _reaching(scores, floors)
    rows, found = places // width, scores.take(places)
    is_level = found == floors[rows]
    if len(places) > GROUPS_PER_PLACE * k * height:  # any number of items may tie, and only the first k can matter
        is_kept = ~is_level
        is_kept[is_level] = _turns(rows[is_level], height) < k
        places, rows, found = places[is_kept], rows[is_kept], found[is_kept]
    turns = _turns(rows, height)
    values = scores.new_full((height, max(k, 1 + int(turns.max())) if len(turns) else k), -torch.inf)
    indices = torch.full_like(values, NONE, dtype=torch.long)
    values[rows, turns], indices[rows, turns] = found, places - rows * width
    values, order = values.sort(dim=1, descending=True, stable=True)
    return indices.gather(1, order[:, :k]), values[:, :k]


def _floors(scores: Tensor, k: int) -> Tensor:
    """[B] finite, and reached by the best k: the kth highest of some groups' maxima."""
    groups = min(scores.shape[1], 16 * -(-GROUPS_PER_PLACE * k // 16))  # whole vector registers
    maxima = scores.unfold(1, groups, groups).amax(dim=1)
    return maxima.topk(k, dim=1, sorted=False).values.amin(dim=1).clamp_min(torch.finfo(scores.dtype).min)


def _reaching(scores: Tensor, floors: Tensor) -> Tensor:
    """The flat places of the scores that reach their row's floor, in order. NumPy finds them several times faster."""
    if scores.is_cuda:
        return (scores >= floors[:, None]).flatten().nonzero()[:, 0]
    return torch.from_numpy(np.flatnonzero(scores.numpy() >= floors.numpy()[:, None]))


def _turns(rows: Tensor, height: int) -> Tensor:
    """How many entries of its own row go before each of sorted rows [N]."""
    counts = rows.bincount(minlength=height)
    return torch.arange(len(rows), device=rows.device) - (counts.cumsum(0) - counts)[rows]
