"""The one training loop."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat

import torch
from torch import Tensor

from .batches import Batch
from .corpus import Corpus
from .errors import TrainingError
from .examples import Examples
from .model import Model
from .outlook import Outlook
from .recipes import Recipe
from .stepper import Input, Stepper

log = logging.getLogger(__name__)

CURVE_POINTS = 50
SECONDS_BETWEEN_REPORTS = 10

Curve = list[tuple[int, float]]  # step, mean loss since the last point
Referee = Callable[[int, int], bool]  # after each pass: the passes made and planned, to whether to go on


def train(model: Model, corpus: Corpus, examples: Examples, referee: Referee | None = None) -> Curve:
    """Train a new model in place, after any pretraining that its recipe asks for."""
    if model.network is None or not len(examples):
        return []
    label, epochs = model.settings.name, model.settings.epochs_over(len(examples))
    log.info("%s: %d passes over %d examples on %s", label, epochs, len(examples), model.device)
    outlook = Outlook(examples.counts, examples.clicks, epochs * examples.steps, corpus.mutual_information)
    _prepare(model.network, outlook)
    for loss, steps in model.network.pretraining():
        _descend(model.network, partial(_ignoring_batch, loss), repeat(None, steps), steps, f"{label}'s pretraining")
    passes = _passes(model.network, examples, epochs, referee)
    return _descend(model.network, model.network.loss, passes, outlook.steps, label)


def train_further(network: Recipe, examples: Examples, outlook: Outlook, epochs: int, label: str) -> Curve:
    if not len(examples):
        return []
    _prepare(network, outlook)
    return _descend(network, network.loss, _passes(network, examples, epochs, None), outlook.steps, label)


def _prepare(network: Recipe, outlook: Outlook) -> None:
    torch.manual_seed(network.settings.seed)
    network.prepare(outlook)


def _ignoring_batch(loss: Callable[[], Tensor], batch: None, progress: Tensor) -> Tensor:
    return loss()


def _passes(network: Recipe, examples: Examples, epochs: int, referee: Referee | None) -> Iterator[Batch]:
    for done in range(1, epochs + 1):
        yield from examples.shuffled()
        if referee:
            network.eval()
            if not referee(done, epochs):
                return
            network.train()


def _descend(
    network: Recipe, loss: Callable[[Input, Tensor], Tensor], batches: Iterable[Input], total: int, label: str
) -> Curve:
    network.train()
    stepper = Stepper(network, loss, total)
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
            log.info("%s: step %d of %d, loss %.3f, %.0f s", label, step, total, curve[-1][1], reported - began)
    network.eval().zero_grad()
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise TrainingError(f"{label}: the weights are not finite after training. Lower its learning_rate.")
    return curve


def _mean_loss(losses: Tensor, steps_before: int, label: str) -> float:
    if len(broken := (~losses.isfinite()).nonzero()):
        step = steps_before + int(broken[0]) + 1
        raise TrainingError(
            f"{label}: the loss is {losses[broken[0]].item()} at step {step}. "
            "Lower its learning_rate or raise its temperature."
        )
    return losses.mean().item()
