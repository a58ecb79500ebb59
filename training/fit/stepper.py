"""One optimiser step, with all of its state on the device."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ..data.batches import Batch
from ..devices import has_bfloat16, mixed_precision
from ..recipes import Recipe
from .optimiser import Optimiser
from .process_group import SINGLE_PROCESS, ProcessGroup

EAGER_STEPS = 3  # cuBLAS allocates on first use, which a recording must not
MOST_RECORDINGS = 64
# A new Adam's first steps move every weight by the full rate, however faint its gradient, which spoils trained ones.
WARM_UP = 100

Input = TypeVar("Input", bound=Batch | None)
Shape = tuple[torch.Size, ...]


class Stepper(Generic[Input]):
    """Takes `total` steps of Adam, at a rate that falls linearly to zero, and keeps their losses.

    For a trained network, give the indices of its `new_items`. All else then warms up to that rate.

    A step is a few hundred tiny kernels, so a GPU spends its time waiting for Python to launch them. There, the
    step is recorded as a CUDA graph for each common shape of batch, and replayed. A user's own recipe is not
    recorded, since replay would skip whatever it does in Python, and nor is a step of several workers.
    """

    def __init__(
        self,
        network: Recipe,
        loss: Callable[[Input, Tensor], Tensor],
        total: int,
        group: ProcessGroup = SINGLE_PROCESS,
        new_items: Tensor | None = None,
    ) -> None:
        settings, device = network.settings, network.items.ids.device
        self.losses = torch.zeros(total, device=device)
        self.network, self._loss, self._new_items = network, loss, new_items
        self._done = torch.zeros(1, dtype=torch.long, device=device)
        # Several workers take fewer steps, each with a less noisy gradient.
        self._first_rate = settings.learning_rate * group.size**0.5
        self._rate = torch.tensor(self._first_rate, device=device)
        self._records = device.type == "cuda" and not settings.is_custom and group.size == 1
        self._rounds = settings.precision == "mixed" and has_bfloat16(device)
        self._optimiser = Optimiser(network, self._rate, settings.weight_decay, group.size == 1)
        if group.size > 1:
            # Buffers hold the queues, which each worker keeps to itself.
            self._loss = DistributedDataParallel(
                _Objective(network, loss), broadcast_buffers=False, find_unused_parameters=True
            )
        self._shapes: Counter[Shape] = Counter()
        self._recordings: dict[Shape, tuple[torch.cuda.CUDAGraph, Input]] = {}

    def shared_state(self) -> dict[str, Tensor]:
        """The live tensors that are the same for every worker."""
        optimiser = {f"optimiser.{name}": tensor for name, tensor in self._optimiser.state().items()}
        return {"done": self._done, **dict(self.network.named_parameters("network")), **optimiser}

    def own_state(self) -> dict[str, Tensor]:
        """The live tensors that differ between workers."""
        stored = self.network.state_dict(prefix="network.")
        buffers = {name: tensor for name, tensor in self.network.named_buffers("network") if name in stored}
        return {"losses": self.losses, **buffers}

    def step(self, batch: Input) -> None:
        if not self._records:
            self._learn(batch)
            return
        tensors = vars(batch) if batch else {}
        shape = tuple(tensor.shape for tensor in tensors.values())
        self._shapes[shape] += 1
        if self._shapes[shape] == EAGER_STEPS + 1 and len(self._recordings) < MOST_RECORDINGS:
            self._record(shape, _copied(batch))
        if shape not in self._recordings:
            self._learn(batch)
            return
        graph, inputs = self._recordings[shape]
        for name, tensor in tensors.items():
            getattr(inputs, name).copy_(tensor)
        graph.replay()

    def _record(self, shape: Shape, inputs: Input) -> None:
        # The graphs can share their memory, as none of them leaves a result in it.
        pool = next((earlier.pool() for earlier, _ in self._recordings.values()), None)
        self._recordings[shape] = torch.cuda.CUDAGraph(), inputs
        with torch.cuda.graph(self._recordings[shape][0], pool):
            self._learn(inputs)

    def _learn(self, batch: Input) -> None:
        progress = self._done[0] / len(self.losses)
        self._rate.copy_(self._first_rate * (1 - progress))
        with mixed_precision(self._rounds):
            loss = self._loss(batch, progress)
        loss.backward()
        self._update()
        self.network.after_step()
        self.losses.index_copy_(0, self._done, loss.detach()[None])
        self._done += 1

    @torch.no_grad()
    def _update(self) -> None:
        if self._new_items is None:
            self._optimiser.step()
            return
        ids, share = self.network.items.ids, ((self._done[0] + 1) / WARM_UP).clamp_max(1)
        before = ids.index_select(0, self._new_items)
        self._rate.mul_(share)
        self._optimiser.step()
        ids.index_copy_(0, self._new_items, before + (ids.index_select(0, self._new_items) - before) / share)


def _copied(batch: Input) -> Input:
    """Not by deepcopy, which would copy the whole shard that a batch is a view of."""
    if batch is None:
        return batch
    return cast(Input, replace(cast(Batch, batch), **{name: tensor.clone() for name, tensor in vars(batch).items()}))


class _Objective(nn.Module, Generic[Input]):
    """DistributedDataParallel learns which gradients to expect from a module's forward pass."""

    def __init__(self, network: Recipe, loss: Callable[[Input, Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self._loss = network, loss

    def forward(self, batch: Input, progress: Tensor) -> Tensor:
        return self._loss(batch, progress)
