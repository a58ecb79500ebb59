"""One optimiser step, with all of its state on the device."""

from dataclasses import astuple, fields

import torch

from .examples import Batch
from .recipes import Recipe

EAGER_STEPS = 3  # the optimiser and cuBLAS allocate on first use, which a recording must not


class Stepper:
    """Takes `total` steps of Adam and keeps their losses.

    A step is about 150 tiny kernels, so a GPU spends its time waiting for Python to launch them. There,
    the step is recorded once as a CUDA graph and replayed for every batch of the same shape.
    """

    def __init__(self, network: Recipe, total: int, device: torch.device) -> None:
        self.losses = torch.zeros(total, device=device)
        self._network = network
        self._done = torch.zeros(1, dtype=torch.long, device=device)
        self._rate = torch.tensor(network.settings.learning_rate, device=device)
        self._records = device.type == "cuda"
        self._optimiser = torch.optim.Adam(network.parameters(), lr=self._rate, fused=True, capturable=self._records)
        for parameter in network.parameters():
            parameter.grad = torch.zeros_like(parameter)  # sparse gradients are added into these
        self._full_batches = 0
        self._recording: tuple[torch.cuda.CUDAGraph, Batch] | None = None

    def step(self, batch: Batch) -> None:
        is_full = len(batch.target) == self._network.settings.batch_size
        self._full_batches += is_full
        if not (self._records and is_full and self._full_batches > EAGER_STEPS):
            self._learn(batch)
            return
        if self._recording is None:
            self._recording = torch.cuda.CUDAGraph(), Batch(*astuple(batch))
            with torch.cuda.graph(self._recording[0]):
                self._learn(self._recording[1])
        graph, inputs = self._recording
        for field in fields(batch):
            getattr(inputs, field.name).copy_(getattr(batch, field.name))
        graph.replay()

    def _learn(self, batch: Batch) -> None:
        progress = self._done[0] / len(self.losses)
        self._rate.copy_(self._network.settings.learning_rate * (1 - progress))
        loss = self._network.loss(batch, progress)
        loss.backward()
        self._optimiser.step()
        self._optimiser.zero_grad(set_to_none=False)
        self._network.after_step()
        self.losses.index_copy_(0, self._done, loss.detach()[None])
        self._done += 1
