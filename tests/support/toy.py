"""Two equally likely contexts and three items: small enough to solve by hand."""

from dataclasses import replace

import pyarrow as pa
import torch

import planted
from evenhand.training.data.batches import Batch
from evenhand.training.fit.stepper import Stepper

CLICK_CHANCES = torch.tensor([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]])
COUNTS = [6000, 1500, 2500]
ROWS = 256


def clicks():
    contexts = torch.randint(2, (ROWS,))
    return Batch(contexts[:, None], CLICK_CHANCES[contexts].multinomial(1)[:, 0], contexts)


def optimum(recipe, batches=clicks, steps=1200, **changes):
    """The recipe, and the scores [2, 3] that its own negatives and loss reach when its towers are a free table."""
    free = {"encoder": "user-id", "score": "dot", "width": 3, "tower": {"layers": 0}, "weight_decay": 0}
    settings = planted.settings_of(recipe, batch_size=ROWS, learning_rate=0.03, **free, **changes)
    vocabulary = replace(planted.vocabulary_of(["a", "b", "c"]), users=pa.array(["first", "second"]))
    network = planted.network_of(settings, vocabulary, COUNTS)
    network.items.ids.requires_grad_(False).copy_(torch.eye(3))
    stepper = Stepper(network, network.loss, steps)
    for _ in range(steps):
        stepper.step(batches())
    return network, network.encoder.table.detach()
