"""Adam, whose cost for a large table is that of the rows which a step has used."""

from collections.abc import Iterator
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.adam import adam

from ..nn.lookups import is_large

MOMENTUM, SQUARES_DECAY, EPSILON = 0.9, 0.999, 1e-8


class Optimiser:
    """A GPU updates whole tables, which is cheap there and keeps shapes fixed. So do several workers."""

    def __init__(self, network: nn.Module, rate: Tensor, weight_decay: float, by_row: bool) -> None:
        learned = [parameter for parameter in network.parameters() if parameter.requires_grad and parameter.numel()]
        self._whole = [parameter for parameter in learned if not (by_row and is_large(parameter))]
        self._tables = [_RowUpdates(parameter) for parameter in learned if by_row and is_large(parameter)]
        self._rate, self._weight_decay = rate, weight_decay
        self._tables_by_id = {id(table) for table in _tables(network)}
        self._states = [
            {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
            for parameter in self._whole
        ]
        for parameter in self._whole:
            parameter.grad = torch.zeros_like(parameter)  # sparse gradients are added into these

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        gradients = [cast(Tensor, parameter.grad) for parameter in self._whole]
        for parameter, gradient in zip(self._whole, gradients, strict=True) if self._weight_decay else ():
            self._decay(parameter, gradient)
        steps, means, squares = ([state[name] for state in self._states] for name in ("step", "exp_avg", "exp_avg_sq"))
        # The class around this function would import torch's compiler, which takes seconds.
        adam(
            list(self._whole), gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False,
            lr=self._rate, beta1=MOMENTUM, beta2=SQUARES_DECAY, eps=EPSILON, weight_decay=0,
        )  # fmt: skip
        if gradients:
            torch._foreach_zero_(gradients)
        for table in self._tables:
            table.step(self._rate, self._weight_decay)

    def _decay(self, parameter: Tensor, gradient: Tensor) -> None:
        """Of a table, only the rows in use. Adam would shrink a row with no other gradient at the full rate."""
        if id(parameter) not in self._tables_by_id:
            gradient.add_(parameter, alpha=self._weight_decay)
            return
        is_used = gradient.reshape(len(gradient), -1).any(dim=1).view(-1, *[1] * (gradient.dim() - 1))
        gradient.addcmul_(parameter, is_used, value=self._weight_decay)

    def state(self) -> dict[str, Tensor]:
        """The live tensors, so that copying into them restores it."""
        states = self._states + [table.state for table in self._tables]
        return {f"{place}.{name}": tensor for place, state in enumerate(states) for name, tensor in state.items()}


def _tables(network: nn.Module) -> Iterator[nn.Parameter]:
    """The parameters that are looked up by row."""
    for module in network.modules():
        is_lookup = isinstance(module, nn.Embedding | nn.EmbeddingBag)
        for name, parameter in module.named_parameters(recurse=False):
            if is_lookup or name in getattr(module, "keyed_by", {}) or is_large(parameter):
                yield parameter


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
            # Padding looks up a row too, and gives it no gradient.
            gradient.addcmul_(table.index_select(0, rows), gradient.any(dim=1, keepdim=True), value=weight_decay)
        mean = squares.index_select(0, rows).mul_(SQUARES_DECAY ** (step - last.index_select(0, rows)))
        squares.index_copy_(0, rows, mean.addcmul_(gradient, gradient, value=1 - SQUARES_DECAY))
        last.index_fill_(0, rows, step)
        size = -rate * (1 - SQUARES_DECAY**step).sqrt()
        moved = table.index_select(0, rows).addcdiv_(gradient.mul_(size), mean.sqrt_().add_(EPSILON))
        table.index_copy_(0, rows, moved)
