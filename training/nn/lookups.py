"""Work on rows of a table. A CPU skips the padding; a GPU takes it along, since finding it would stall the step."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LENGTH_GROUPS = (3, 8, 20)
LARGE = 20_000  # rows, from which a CPU is faster updating those in use than all


def is_large(table: Tensor) -> bool:
    return isinstance(table, nn.Parameter) and table.dim() == 2 and len(table) >= LARGE and not table.is_cuda


def weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """[N, d]: for each of N, the rows [N, W] of table [R, d] added up with weights [N, W]."""
    if table.is_cuda and (torch.is_grad_enabled() or torch.cuda.is_current_stream_capturing()):  # not in ranking
        return (F.embedding(rows, table) * weights[:, :, None]).sum(dim=1)
    used = weights != 0
    starts = F.pad(used.sum(dim=1).cumsum(0)[:-1], (1, 0))
    return F.embedding_bag(
        rows[used], table, starts, mode="sum", sparse=is_large(table), per_sample_weights=weights[used]
    )


def row_products(table: Tensor, rows: Tensor, real: Tensor, queries: Tensor) -> Tensor:
    """[N, W]: the inner product of each query [N, d] with its rows [N, W] of table [R, d]; 0 where not `real`."""
    if table.is_cuda:
        return (F.embedding(rows, table) * queries[:, None]).sum(dim=2) * real
    products = (table.index_select(0, rows[real]) * queries.index_select(0, real.nonzero()[:, 0])).sum(dim=1)
    return products.new_zeros(rows.shape).masked_scatter(real, products)


def by_length(encode: Callable[[Tensor, Tensor], Tensor], rows: Tensor, real: Tensor) -> Tensor:
    """encode(rows, real), both [N, T] and padded on the left, run on groups of like length cut to their longest."""
    if rows.is_cuda:
        return encode(rows, real)
    lengths, order = real.sum(dim=1).sort(stable=True)
    bounds = [0, *torch.searchsorted(lengths, torch.tensor(LENGTH_GROUPS), right=True).tolist(), len(rows)]
    groups = [(order[low:high], max(1, int(lengths[high - 1]))) for low, high in pairwise(bounds) if low < high]
    encoded = torch.cat([encode(rows[group, -length:], real[group, -length:]) for group, length in groups])
    return encoded.index_select(0, order.argsort())


def places_in_groups(groups: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """How many earlier entries of groups [N] are in the same group, [N], and each group's size [count]."""
    running = (groups[:, None] == torch.arange(count, device=groups.device)).cumsum(0)
    return running.gather(1, groups[:, None])[:, 0] - 1, running[-1]
