"""The one training loop."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, pairwise, repeat

import torch
from torch import Tensor

from .batches import Batch
from .checkpoints import Checkpointer, Checkpoints
from .corpus import Corpus
from .errors import TrainingError
from .examples import Examples
from .model import Model
from .outlook import Outlook
from .recipes import Recipe
from .stepper import Input, Stepper
from .team import ALONE, Team

log = logging.getLogger(__name__)

CURVE_POINTS = 50
SECONDS_BETWEEN_REPORTS = 10

Curve = list[tuple[int, float]]  # step, mean loss since the last point
Referee = Callable[[int, int], bool]  # after each pass: the passes made and planned, to whether to go on


def train(
    model: Model,
    corpus: Corpus,
    examples: Examples,
    referee: Referee | None = None,
    checkpoints: Checkpoints | None = None,
    team: Team = ALONE,
) -> Curve:
    """Train a new model in place, after any pretraining that its recipe asks for.

    In a team, `examples` are this worker's share. All take equally many steps, so one with fewer examples goes
    through them more often.
    """
    sizes = team.total(torch.tensor([len(examples), examples.steps], device=model.device)).tolist()
    if model.network is None or not sizes[0]:
        return []
    label, epochs = model.settings.name, model.settings.epochs_over(sizes[0])
    log.info("%s: %d passes over %d examples on %d x %s", label, epochs, sizes[0], team.size, model.device.type)
    steps = -(-epochs * sizes[1] // team.size)
    outlook = Outlook(team.total(examples.counts), team.total(examples.clicks), steps, corpus.mutual_information)
    _prepare(model.network, outlook, team)
    for place, (loss, length) in enumerate(model.network.pretraining()):
        phase = _Phase(f"{label}'s pretraining", length, checkpoints and checkpoints.of(f"pretraining-{place}"), team)
        phase.descend(model.network, partial(_ignoring_batch, loss), lambda done: repeat(None))
    passes = partial(_passes, model.network, examples, epochs, referee)
    return _Phase(label, steps, checkpoints, team).descend(model.network, model.network.loss, passes)


def train_further(
    network: Recipe, examples: Examples, outlook: Outlook, label: str, checkpoints: Checkpoints | None = None
) -> Curve:
    if not len(examples):
        return []
    new_items = (~network.items.ids.any(dim=1) & (outlook.targets > 0)).nonzero()[:, 0]
    _prepare(network, outlook, ALONE)
    passes = partial(_passes, network, examples, outlook.steps // examples.steps, None)
    return _Phase(label, outlook.steps, checkpoints, ALONE, new_items).descend(network, network.loss, passes)


def _prepare(network: Recipe, outlook: Outlook, team: Team) -> None:
    torch.manual_seed(network.settings.seed)
    network.prepare(outlook)
    if team.rank:  # the workers start from the same weights, and then draw apart
        torch.manual_seed(network.settings.seed + (team.rank << 20))


def _ignoring_batch(loss: Callable[[], Tensor], batch: None, progress: Tensor) -> Tensor:
    return loss()


def _passes(network: Recipe, examples: Examples, epochs: int, referee: Referee | None, done: int) -> Iterator[Batch]:
    """The batches after the first `done`. A pass has a random order of its own, so a resumed training finds it."""
    first, into = divmod(done, examples.steps)
    for number in count(first):
        order = torch.Generator().manual_seed(network.settings.seed + 7919 * (number + 1))
        yield from islice(examples.shuffled(order), into if number == first else 0, None)
        if referee:
            network.eval()
            if not referee(number + 1, epochs) or number + 1 == epochs:
                return
            network.train()


@dataclass(frozen=True)
class _Phase:
    label: str
    steps: int
    checkpoints: Checkpoints | None
    team: Team
    new_items: Tensor | None = None

    def descend(
        self, network: Recipe, loss: Callable[[Input, Tensor], Tensor], batches: Callable[[int], Iterable[Input]]
    ) -> Curve:
        network.train()
        stepper = Stepper(network, loss, self.steps, self.team, self.new_items)
        checkpointer = self.checkpoints and Checkpointer(self.checkpoints, stepper, self.team)
        done = checkpointer.restore() if checkpointer else 0
        if done:
            log.info("%s: resuming after step %d of %d", self.label, done, self.steps)
        stride, began = max(1, self.steps // CURVE_POINTS), time.monotonic()
        reported = began
        for batch in batches(done):
            if done == self.steps:
                break
            stepper.step(batch)
            done += 1
            if done % stride and done < self.steps:
                continue
            # Losses are read only here, because each read makes the host wait for the device.
            losses = self._finite(stepper.losses[:done])
            if checkpointer:
                checkpointer.save_if_due(done == self.steps)
            if done == self.steps or time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                facts = self.label, done, self.steps, losses[-stride:].mean(), reported - began
                log.info("%s: step %d of %d, loss %.3f, %.0f s", *facts)
        network.eval().zero_grad()
        if not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise TrainingError(f"{self.label}: the weights are not finite after training. Lower its learning_rate.")
        losses = self._finite(stepper.losses[:done])
        return [(end, losses[start:end].mean().item()) for start, end in pairwise([*range(0, done, stride), done])]

    def _finite(self, own: Tensor) -> Tensor:
        """The team's mean losses, on the host."""
        losses = (self.team.total(own) / self.team.size).cpu()
        if len(broken := (~losses.isfinite()).nonzero()):
            raise TrainingError(
                f"{self.label}: the loss is {losses[broken[0]].item()} at step {int(broken[0]) + 1}. "
                "Lower its learning_rate or raise its temperature."
            )
        return losses
