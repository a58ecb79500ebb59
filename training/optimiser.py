"""Adam, whose cost for a large table is that of the rows which a step has used."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .lookups import is_large

SQUARES_DECAY, EPSILON = 0.999, 1e-8


class Optimiser:
    """A GPU updates whole tables, which is cheap there and keeps shapes fixed. So does a team, which averages them."""

    def __init__(self, network: nn.Module, rate: Tensor, weight_decay: float, by_row: bool, capturable: bool) -> None:
        learned = [parameter for parameter in network.parameters() if parameter.requires_grad and parameter.numel()]
        self._whole = [parameter for parameter in learned if not (by_row and is_large(parameter))]
        self._tables = [_RowUpdates(parameter) for parameter in learned if by_row and is_large(parameter)]
        self._rate, self._weight_decay = rate, weight_decay
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")  # on the eager steps
        self._adam = torch.optim.Adam(
            [{"params": self._whole}], rate, weight_decay=weight_decay, fused=True, capturable=capturable
        )
        for parameter in self._whole:
            parameter.grad = torch.zeros_like(parameter)  # sparse gradients are added into these
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[parameter] = {"step": parameter.new_zeros(()), **moments}

    def step(self) -> None:
        """Apply the gradients, and clear them."""
        self._adam.step()
        self._adam.zero_grad(set_to_none=False)
        for table in self._tables:
            table.step(self._rate, self._weight_decay)

    def state(self) -> dict[str, Tensor]:
        """The live tensors, so that copying into them restores it."""
        states = [self._adam.state[parameter] for parameter in self._whole] + [table.state for table in self._tables]
        return {f"{place}.{name}": tensor for place, state in enumerate(states) for name, tensor in state.items()}


class _RowUpdates:
    """Adam moves a row for some ten steps after its gradient. This makes the whole move at once, without momentum.

    torch's SparseAdam makes only the first tenth, so a rare item would learn ten times more slowly than in a
    small catalogue.
    """

    def __init__(self, table: nn.Parameter) -> None:
        self._table = table
        self.state = {"step": torch.zeros(()), "last": torch.zeros(len(table), 1), "squares": torch.zeros_like(table)}

    @torch.no_grad()
    def step(self, rate: Tensor, weight_decay: float) -> None:
        table, (step, last, squares) = self._table, self.state.values()
        step += 1
        if table.grad is None:
            return
        sparse, table.grad = table.grad if table.grad.is_sparse else table.grad.to_sparse(1), None
        used, order = sparse._indices()[0].sort(stable=True)
        rows, counts = used.unique_consecutive(return_counts=True)
        gradient = F.embedding_bag(order, sparse._values().contiguous(), counts.cumsum(0) - counts, mode="sum")
        if weight_decay:
            gradient.add_(table.index_select(0, rows), alpha=weight_decay)
        mean = squares.index_select(0, rows).mul_(SQUARES_DECAY ** (step - last.index_select(0, rows)))
        squares.index_copy_(0, rows, mean.addcmul_(gradient, gradient, value=1 - SQUARES_DECAY))
        last.index_fill_(0, rows, step)
        size = -rate * (1 - SQUARES_DECAY**step).sqrt()
        moved = table.index_select(0, rows).addcdiv_(gradient.mul_(size), mean.sqrt_().add_(EPSILON))
        table.index_copy_(0, rows, moved)
