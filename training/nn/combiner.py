"""A blend's combiner: a small network from its members' signals about an item to the item's log probability."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

HIDDEN = 24
LINEAR_PENALTY = 0.3  # beside the hidden layer's
LEAST_SPREAD = 0.01


class Combiner(nn.Module):
    """A fixed weighted sum of the signals, plus what it learns. With few clicks to learn from, the sum prevails."""

    fixed: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, weights: Mapping[str, float], seed: int = 0) -> None:
        """`weights` names every signal that it reads."""
        super().__init__()
        self.signals, count = tuple(weights), len(weights)
        self.register_buffer("fixed", torch.tensor(list(weights.values()), dtype=torch.float32))
        self.register_buffer("mean", torch.zeros(count))
        self.register_buffer("spread", torch.ones(count))
        drawn = (2 * torch.rand(HIDDEN, count + 1, generator=torch.Generator().manual_seed(seed)) - 1) / count**0.5
        self.hidden, self.thresholds = nn.Parameter(drawn[:, 1:].clone()), nn.Parameter(drawn[:, 0].clone())
        self.linear, self.output = nn.Parameter(torch.zeros(count)), nn.Parameter(torch.zeros(HIDDEN))

    def standardise(self, sample: Tensor) -> None:
        """By signals [F, N], before it learns."""
        self.mean, self.spread = sample.mean(dim=1), sample.std(dim=1, correction=0).clamp_min(LEAST_SPREAD)

    def forward(self, signals: Tensor) -> Tensor:
        """[...] from signals [F, ...], up to a constant for each user."""
        flat, hidden = signals.flatten(1), self.hidden / self.spread
        units = torch.addmm((self.thresholds - hidden @ self.mean)[:, None], hidden, flat).relu_()
        return ((self.fixed + self.linear / self.spread) @ flat + self.output @ units).view(signals.shape[1:])

    def penalty(self) -> Tensor:
        return self.hidden.square().sum() + self.output.square().sum() + LINEAR_PENALTY * self.linear.square().sum()
