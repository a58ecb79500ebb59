"""The items with the highest terms, which fill most lists."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .histories import Histories
from .scoring import affinity
from .top_k import top_k
from .vocabulary import NONE


@dataclass(frozen=True)
class Head:
    items: Tensor  # [H] sorted
    vectors: Tensor  # [H, d]

    def __len__(self) -> int:
        return len(self.items)

    def best(self, users: Tensor, terms: Tensor, banned: Histories, k: int) -> tuple[Tensor, Tensor]:
        """Its best items and their scores [U, min(k, H)] for users [U, K, d], given all items' terms [M]."""
        scores = affinity(users, self.vectors).add_(terms[self.items])
        columns = torch.searchsorted(self.items, banned.items).clamp_max(len(self) - 1)
        is_here = self.items[columns] == banned.items
        scores[banned.owners()[is_here], columns[is_here]] = -torch.inf
        columns, best = top_k(scores, k)
        return self.items[columns].masked_fill(columns == NONE, NONE), best
