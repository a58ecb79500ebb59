"""All that a training needs to go on after its process has ended: weights, optimiser, queues and random state."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from .process_group import ProcessGroup
from .stepper import Stepper


@dataclass(frozen=True)
class Checkpoints:
    """A folder that only attempts at the same training use."""

    folder: Path
    seconds: float  # between two of them

    def of(self, phase: str) -> "Checkpoints":
        return replace(self, folder=self.folder / phase)


class Checkpointer:
    def __init__(self, checkpoints: Checkpoints, stepper: Stepper[Any], group: ProcessGroup) -> None:
        self._stepper, self._team, self._seconds = stepper, group, checkpoints.seconds
        self._device = stepper.losses.device
        self._file = checkpoints.folder / f"{group.size}-{self._device.type}.safetensors"
        self._saved_at = time.monotonic()

    @torch.no_grad()
    def restore(self) -> int:
        """Returns the number of steps that were made."""
        try:
            stored = load_file(self._file)
        except (FileNotFoundError, SafetensorError):  # a machine that lost power may leave the file cut short
            return 0
        own = f"{self._team.rank}."
        live = self._stepper.shared_state() | {own + name: tensor for name, tensor in self._stepper.own_state().items()}
        for name, tensor in live.items():
            tensor.copy_(stored[name])
        torch.set_rng_state(stored[f"{own}random"])
        if self._device.type == "cuda":
            torch.cuda.set_rng_state(stored[f"{own}cuda_random"])
        return int(stored["done"])

    def save_if_due(self, is_last: bool) -> None:
        """Every worker must call it at the same steps. A training that has needed one also keeps its end."""
        is_due = time.monotonic() - self._saved_at >= self._seconds or (is_last and self._file.exists())
        if not self._team.gathered(is_due)[0]:
            return
        own = _on_host(self._stepper.own_state()) | {"random": torch.get_rng_state()}
        if self._device.type == "cuda":
            own["cuda_random"] = torch.cuda.get_rng_state()
        everyones = self._team.gathered(own)
        if self._team.rank == 0:
            tensors = {
                f"{rank}.{name}": tensor for rank, state in enumerate(everyones) for name, tensor in state.items()
            }
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_suffix(f".{uuid4().hex}")
            save_file(_on_host(self._stepper.shared_state()) | tensors, draft)
            draft.replace(self._file)
        self._saved_at = time.monotonic()


def _on_host(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
