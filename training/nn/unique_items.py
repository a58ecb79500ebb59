"""Merge repeated items, so that each is encoded and scored once."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..data.vocabulary import NONE


@dataclass(frozen=True)
class UniqueItems:
    items: Tensor  # [U]
    places: Tensor  # where each of the original entries is among `items`
    copies: Tensor  # [U] how many entries each stands for; 0 for padding

    @classmethod
    def of(cls, items: Tensor) -> "UniqueItems":
        """A GPU leaves repeats apart: finding them would stall it, to save work that it hardly feels."""
        if items.is_cuda:
            flat = items.flatten()
            return cls(flat, torch.arange(len(flat), device=items.device).view_as(items), (flat != NONE).long())
        distinct, places, copies = items.unique(return_inverse=True, return_counts=True)
        return cls(distinct, places, copies * (distinct != NONE))
