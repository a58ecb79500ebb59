"""Users' clicks as item indices, kept end to end and padded only when a batch needs it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn import functional as F

from .vocabulary import NONE, Indices


def clicks_before(items: Tensor, starts: Tensor, ends: Tensor, length: int) -> Tensor:
    """[B, length]: the tail of items[start:end] for each of starts and ends [B], padded on the left."""
    places = ends[:, None] + torch.arange(-length, 0, device=ends.device)
    if not len(items):
        return torch.full_like(places, NONE)
    return torch.where(places >= starts[:, None], items[places.clamp_min(0)], NONE)


@dataclass(frozen=True)
class Histories:
    items: Tensor  # [N] one user after another, oldest first
    bounds: Tensor  # [U + 1] where each user begins, then N
    users: Tensor  # [U] indices among the vocabulary's users, or NONE

    @classmethod
    def of(cls, items: Indices, owners: Indices, users: Indices, device: torch.device) -> "Histories":
        """From items [N] in order of their owners [N], who are rows of users [U]."""
        bounds = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=len(users)))])
        return cls(*(torch.from_numpy(part).to(device) for part in (items, bounds, users)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Tensor:
        return self.bounds.diff()

    def take(self, rows: Tensor) -> "Histories":
        starts, ends = self.bounds[rows], self.bounds[rows + 1]
        bounds = F.pad((ends - starts).cumsum(0), (1, 0))
        shifts = (starts - bounds[:-1]).repeat_interleave(ends - starts)
        return Histories(self.items[shifts + torch.arange(len(shifts), device=rows.device)], bounds, self.users[rows])

    def emptied(self) -> "Histories":
        return Histories(self.items[:0], torch.zeros_like(self.bounds), self.users)

    def joined(self, other: "Histories") -> "Histories":
        """Each user's items, and then theirs in the other."""
        order = torch.cat([self.owners(), other.owners()]).argsort(stable=True)
        return Histories(torch.cat([self.items, other.items])[order], self.bounds + other.bounds, self.users)

    def recent(self, length: int) -> Tensor:
        """[U, length]"""
        return clicks_before(self.items, self.bounds[:-1], self.bounds[1:], length)

    def owners(self) -> Tensor:
        """[N] the user of each click."""
        return torch.repeat_interleave(self.lengths)


def owners_of(lists: pa.Array) -> Indices:
    """The row of each of the lists' entries."""
    return np.arange(len(lists)).repeat(np.array(pc.list_value_length(lists).fill_null(0), dtype=np.int64))
