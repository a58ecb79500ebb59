"""The exact best k of each row, with ties going to the lower index."""

import torch
from torch import Tensor

from .vocabulary import NONE

GROUP = 16  # rows whose width is a multiple of this take the fast path


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Indices and scores [B, min(k, M)] from scores [B, M], best first. A score of -inf gets the index NONE."""
    k = min(k, scores.shape[1])
    values, indices = _best(scores, min(k + 1, scores.shape[1]))
    if values.shape[1] > k:
        # torch picks any of the items that tie at the cut.
        rows = ((values[:, k] == values[:, k - 1]) & (values[:, k] > -torch.inf)).nonzero()[:, 0]
        tied_scores, cut = scores[rows], values[rows, k - 1 : k]
        above, level = tied_scores > cut, tied_scores == cut
        chosen = above | (level & (level.cumsum(dim=1) <= k - above.sum(dim=1, keepdim=True)))
        indices = indices[:, :k]
        indices[rows] = chosen.nonzero()[:, 1].view(-1, k)
    indices = indices.sort(dim=1).values
    values, order = scores.gather(1, indices).sort(dim=1, descending=True, stable=True)
    return indices.gather(1, order).masked_fill(values == -torch.inf, NONE), values


def _best(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """As torch.topk. The best k lie in the k groups with the highest maxima, which are far cheaper to find."""
    groups = scores.shape[1] // GROUP
    if scores.shape[1] % GROUP or groups < 4 * k:
        return scores.topk(k, dim=1)
    leading = scores.view(-1, GROUP, groups).amax(dim=1).topk(k, dim=1, sorted=False).indices
    members = (leading[:, None] + groups * torch.arange(GROUP, device=scores.device)[:, None]).flatten(1)
    values, places = scores.gather(1, members).topk(k, dim=1)
    return values, members.gather(1, places)
