"""One optimiser step, with all of its state on the device."""

import warnings
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from typing import Generic, TypeVar

import torch
from torch import Tensor

from .batches import Batch
from .recipes import Recipe

EAGER_STEPS = 3  # the optimiser and cuBLAS allocate on first use, which a recording must not

Input = TypeVar("Input", bound=Batch | None)


class Stepper(Generic[Input]):
    """Takes `total` steps of Adam, at a rate that falls linearly to zero, and keeps their losses.

    A step is a few hundred tiny kernels, so a GPU spends its time waiting for Python to launch them. There, the
    step is recorded once as a CUDA graph and replayed for every batch of the same shape. A user's own recipe
    is not recorded: replay would skip whatever it does in Python.
    """

    def __init__(self, network: Recipe, loss: Callable[[Input, Tensor], Tensor], total: int) -> None:
        settings, device = network.settings, network.items.ids.device
        self.losses = torch.zeros(total, device=device)
        self._network, self._loss = network, loss
        self._done = torch.zeros(1, dtype=torch.long, device=device)
        self._rate = torch.tensor(settings.learning_rate, device=device)
        self._records = device.type == "cuda" and not settings.is_custom
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")  # on the eager steps
        learned = [parameter for parameter in network.parameters() if parameter.requires_grad and parameter.numel()]
        self._optimiser = torch.optim.Adam(
            learned, self._rate, weight_decay=settings.weight_decay, fused=True, capturable=self._records
        )
        for parameter in learned:
            parameter.grad = torch.zeros_like(parameter)  # sparse gradients are added into these
        self._shapes: Counter[tuple[torch.Size, ...]] = Counter()
        self._recording: tuple[tuple[torch.Size, ...], torch.cuda.CUDAGraph, Input] | None = None

    def step(self, batch: Input) -> None:
        if not self._records:
            self._learn(batch)
            return
        tensors = vars(batch) if batch else {}
        shape = tuple(tensor.shape for tensor in tensors.values())
        self._shapes[shape] += 1
        if self._recording is None and self._shapes[shape] > EAGER_STEPS:
            inputs = deepcopy(batch)
            self._recording = shape, torch.cuda.CUDAGraph(), inputs
            with torch.cuda.graph(self._recording[1]):
                self._learn(inputs)
        if self._recording is None or self._recording[0] != shape:
            self._learn(batch)
            return
        _, graph, inputs = self._recording
        for name, tensor in tensors.items():
            getattr(inputs, name).copy_(tensor)
        graph.replay()

    def _learn(self, batch: Input) -> None:
        progress = self._done[0] / len(self.losses)
        self._rate.copy_(self._network.settings.learning_rate * (1 - progress))
        loss = self._loss(batch, progress)
        loss.backward()
        self._optimiser.step()
        self._optimiser.zero_grad(set_to_none=False)
        self._network.after_step()
        self.losses.index_copy_(0, self._done, loss.detach()[None])
        self._done += 1
