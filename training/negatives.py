"""Where a click's rivals come from."""

import torch
from torch import Tensor, nn

from .vocabulary import NONE


class Queue(nn.Module):
    """The last clicks that training has passed, oldest first. Repeats stay: they make the proposal popularity."""

    items: Tensor  # [Q], NONE until filled

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("items", torch.full((size,), NONE))

    def push(self, targets: Tensor) -> Tensor:
        """The queue [Q] with targets [B] at its end. Only training keeps them."""
        items = torch.cat([self.items[len(targets) :], targets])
        if self.training:
            self.items.copy_(items)
        return items


class Proposal(nn.Module):
    """Draws items with replacement, in proportion to weights."""

    cumulative: Tensor  # [M]
    log_chance: Tensor  # [M]

    def __init__(self, items: int) -> None:
        super().__init__()
        self.register_buffer("cumulative", torch.ones(items, dtype=torch.float64), persistent=False)
        self.register_buffer("log_chance", torch.zeros(items), persistent=False)

    def weigh(self, weights: Tensor) -> None:
        """Set the weights [M]. An item of weight zero is never drawn."""
        running = weights.double().cumsum(0)
        self.cumulative.copy_(running / running[-1])
        self.log_chance.copy_((weights / running[-1]).log())

    def draw(self, *shape: int) -> Tensor:
        uniform = torch.rand(shape, dtype=torch.float64, device=self.cumulative.device)
        return torch.searchsorted(self.cumulative, uniform, right=True)
