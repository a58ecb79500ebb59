"""A network's scores of all items, a block of users at a time."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from ..errors import TrainingError
from ..recipes import Recipe

SCORES_PER_BLOCK = {"cpu": 2**22, "cuda": 2**28}
ALIGNED = 16  # rows of scores are a multiple of this wide, which fills vector registers
MOST_USERS_PER_BLOCK = 8192
FEWEST_USERS_PER_BLOCK = 64  # with fewer, a product only waits for the items to come from memory


def block_size(width: int, device: torch.device) -> int:
    """How many users to score at once against `width` others."""
    return min(MOST_USERS_PER_BLOCK, max(FEWEST_USERS_PER_BLOCK, SCORES_PER_BLOCK[device.type] // width))


def padded(bias: NDArray[np.float32], device: torch.device, multiple: int = ALIGNED) -> Tensor:
    """An item bias [M], as wide as a row of scores."""
    return F.pad(torch.tensor(bias, device=device), (0, -len(bias) % multiple), value=-torch.inf)


@torch.no_grad()
def item_vectors(network: Recipe) -> Tensor:
    """[M, d], and then rows of zeros up to an aligned width."""
    count = len(network.items.ids)
    blocks = torch.arange(count, device=network.items.ids.device).split(2**16)
    vectors = torch.cat([network.item_vectors(block) for block in blocks])
    if not vectors.sum().isfinite():  # one such score would empty every list
        broken = int((~vectors.isfinite()).any(dim=1).sum())
        raise TrainingError(
            f"{network.settings.name} gives {broken:,} item(s) a vector that is not finite. "
            "Does its recipe divide by the length of an untrained vector, which is zero?"
        )
    return F.pad(vectors, (0, 0, 0, -count % ALIGNED))


def affinity(users: Tensor, items: Tensor, room: Tensor | None = None) -> Tensor:
    """[U, M]: each item's best inner product with users [U, K, d].

    Pass the last block's result as `room`: fresh memory for a large block costs nearly as much as the product.
    """
    first, *others = users.unbind(1)
    best = torch.matmul(first, items.T, out=None if room is None else room[: len(users)])
    for vectors in others:
        torch.maximum(best, vectors @ items.T, out=best)
    return best
