"""A broken model for the gate to reject: each history is trained on another user's next click."""

from dataclasses import replace

import torch
from torch import Tensor

from evenhand.training.data.batches import Batch
from evenhand.training.recipes import Composed


class Shuffled(Composed):
    def loss(self, batch: Batch, progress: Tensor) -> Tensor:
        return super().loss(replace(batch, target=batch.target[torch.randperm(len(batch.target))]), progress)
