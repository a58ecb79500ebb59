"""The one training loop."""

import logging
import time
from collections.abc import Iterator
from itertools import chain

import torch
from torch import Tensor

from .errors import TrainingError
from .examples import Batch, Examples
from .recipes import Recipe
from .stepper import Stepper

log = logging.getLogger(__name__)

CURVE_POINTS = 50
SECONDS_BETWEEN_REPORTS = 10

Curve = list[tuple[int, float]]  # step, mean loss since the last point


def default_epochs(examples: int) -> int:
    """A small log needs more passes to get enough steps."""
    return max(2, min(8, round(1_000_000 / max(1, examples))))


def fit(network: Recipe, examples: Examples, clicks: Tensor, epochs: int, label: str) -> Curve:
    """Train in place, with a learning rate that falls linearly to zero. `clicks` [M] counts the window's."""
    settings = network.settings
    total = epochs * examples.steps(settings.batch_size)
    if total == 0:
        return []
    torch.manual_seed(settings.seed)
    network.prepare(examples.counts, clicks)
    network.train()
    stepper = Stepper(network, total, examples.device)
    batches: Iterator[Batch] = chain.from_iterable(
        examples.shuffled(settings.batch_size, settings.history) for _ in range(epochs)
    )
    curve: Curve = []
    began = reported = time.monotonic()
    for step, batch in enumerate(batches, start=1):
        stepper.step(batch)
        if step % max(1, total // CURVE_POINTS) and step < total:
            continue
        # Losses are read only here, because each read makes the host wait for the device.
        since = curve[-1][0] if curve else 0
        curve.append((step, _mean_loss(stepper.losses[since:step], since, label)))
        if step == total or time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            rate = step / total * epochs * len(examples) / (reported - began)
            log.info("%s: step %d of %d, loss %.3f, %.0f clicks a second", label, step, total, curve[-1][1], rate)
    network.eval().zero_grad()
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise TrainingError(f"{label}: the weights are not finite after step {total}. Lower its learning_rate.")
    return curve


def _mean_loss(losses: Tensor, steps_before: int, label: str) -> float:
    if len(broken := (~losses.isfinite()).nonzero()):
        step = steps_before + int(broken[0]) + 1
        raise TrainingError(
            f"{label}: the loss is {losses[broken[0]].item()} at step {step}. "
            "Lower its learning_rate or raise its temperature."
        )
    return losses.mean().item()
