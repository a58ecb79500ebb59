"""A recipe as a user would write one."""

import torch
from torch import nn

from evenhand.training.recipes import Recipe


class Hinge(Recipe):
    keyed_by = {"margins": "ids"}

    def __init__(self, settings, vocabulary):
        super().__init__(settings, vocabulary)
        self.margins = nn.Parameter(torch.zeros(len(vocabulary)))

    def loss(self, batch, progress):
        scores = self.user_vectors(batch.history)[:, 0] @ self.item_vectors(batch.target).T
        margins = self.settings.options["margin"] + self.margins[batch.target].tanh()
        return (scores - scores.diagonal()[:, None] + margins).relu().mean()
