"""The workers that train one model together. A single process is a group of one."""

from dataclasses import dataclass
from typing import Any

import torch.distributed as dist
from torch import Tensor


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    def total(self, own: Tensor) -> Tensor:
        if self.size > 1:
            dist.all_reduce(own := own.clone())
        return own

    def gathered(self, own: Any) -> list[Any]:
        """Every worker's, in order of rank."""
        everyones = [own] * self.size
        if self.size > 1:
            dist.all_gather_object(everyones, own)
        return everyones


SINGLE_PROCESS = ProcessGroup()
