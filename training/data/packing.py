"""Lay users' clicks end to end in rows, so that a causal encoder does no work on padding."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from .batches import Windows
from .shards import Shard
from .vocabulary import NONE


def _context(shard: Shard, length: int) -> Tensor:
    """[n] how many slots go before each example's own: the user's clicks since the last example, or all of them."""
    is_first = F.pad(shard.starts[1:] != shard.starts[:-1], (1, 0), value=True)[: len(shard)]
    passed_over = shard.cuts - torch.where(is_first, shard.starts, shard.cuts.roll(1) + 1)
    # Fewer than a row of them, so that every row has a target.
    return passed_over.clamp_max(length - 1)


def packed_steps(shard: Shard, batch_size: int, length: int) -> int:
    rows = -(-(len(shard) + int(_context(shard, length).sum())) // length)
    return -(-rows // max(1, batch_size // length))


def packed(shard: Shard, batch_size: int, length: int, chance: torch.Generator) -> Iterator[Windows]:
    """Every example once. Users come in a new order each time, so the rows cut them in new places."""
    device = shard.items.device
    owners = shard.starts.unique_consecutive(return_inverse=True)[1]
    order = torch.randperm(int(owners[-1]) + 1, generator=chance).to(device)[owners].argsort(stable=True)
    context = _context(shard, length)[order]
    places = torch.repeat_interleave(context + 1)
    ahead = (context + 1).cumsum(0)[places] - 1 - torch.arange(len(places), device=device)
    examples = order[places]
    previous = shard.cuts[examples] - ahead - 1
    is_first = F.pad(owners.diff() != 0, (1, 0), value=True)[examples]
    begins = (previous < shard.starts[examples]) | (is_first & (ahead > 0) & (ahead == context[places]))
    slots = torch.stack([shard.items[previous].masked_fill(begins, NONE), examples.masked_fill(ahead > 0, NONE)])

    rows = F.pad(slots, (0, -len(places) % length), value=NONE).view(2, -1, length)
    inputs, examples = rows[:, torch.randperm(rows.shape[1], generator=chance).to(device)]
    per_batch = max(1, batch_size // length)
    places = (examples.flatten() != NONE).nonzero()[:, 0]
    examples = examples.flatten()[places]
    sizes = (places // (per_batch * length)).bincount().tolist()
    columns = shard.targets[examples], shard.users[examples], places % (per_batch * length)
    for batch in zip(inputs.split(per_batch), *(column.split(sizes) for column in columns), strict=True):
        yield Windows(*batch)
