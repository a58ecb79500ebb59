"""The one training loop."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, pairwise, repeat

import torch
from torch import Tensor

from ..data.batches import Batch
from ..data.examples import Examples
from ..data.training_stats import TrainingStats
from ..errors import TrainingError
from ..recipes import Recipe
from ..recipes.model import Model
from .checkpoints import Checkpointer, Checkpoints
from .corpus import Corpus
from .process_group import SINGLE_PROCESS, ProcessGroup
from .stepper import Input, Stepper

log = logging.getLogger(__name__)

CURVE_POINTS = 50
SECONDS_BETWEEN_REPORTS = 10

Curve = list[tuple[int, float]]  # step, mean loss since the last point
EpochCallback = Callable[[int, int], bool]  # from the passes made and planned, to whether to go on


def train(
    model: Model,
    corpus: Corpus,
    examples: Examples,
    after_epoch: EpochCallback | None = None,
    checkpoints: Checkpoints | None = None,
    group: ProcessGroup = SINGLE_PROCESS,
) -> Curve:
    """Train a new model in place, after any pretraining that its recipe asks for.

    In a process group, `examples` are this worker's share. All take equally many steps, so one with fewer examples goes
    through them more often.
    """
    sizes = group.total(torch.tensor([len(examples), examples.steps], device=model.device)).tolist()
    if model.network is None or not sizes[0]:
        return []
    label, epochs = model.settings.name, model.settings.epochs_over(sizes[0])
    log.info("%s: %d passes over %d examples on %d x %s", label, epochs, sizes[0], group.size, model.device.type)
    steps = -(-epochs * sizes[1] // group.size)
    stats = TrainingStats(group.total(examples.counts), group.total(examples.clicks), steps, corpus.mutual_information)
    _prepare(model.network, stats, group)
    for place, (loss, length) in enumerate(model.network.pretraining()):
        phase = _Phase(f"{label}'s pretraining", length, checkpoints and checkpoints.of(f"pretraining-{place}"), group)
        phase.descend(model.network, partial(_ignoring_batch, loss), lambda done: repeat(None))
    passes = partial(_passes, model.network, examples, epochs, after_epoch)
    return _Phase(label, steps, checkpoints, group).descend(model.network, model.network.loss, passes)


def train_further(
    network: Recipe, examples: Examples, stats: TrainingStats, label: str, checkpoints: Checkpoints | None = None
) -> Curve:
    if not len(examples):
        return []
    new_items = (~network.items.ids.any(dim=1) & (stats.targets > 0)).nonzero()[:, 0]
    _prepare(network, stats, SINGLE_PROCESS)
    passes = partial(_passes, network, examples, stats.steps // examples.steps, None)
    return _Phase(label, stats.steps, checkpoints, SINGLE_PROCESS, new_items).descend(network, network.loss, passes)


def _prepare(network: Recipe, stats: TrainingStats, group: ProcessGroup) -> None:
    torch.manual_seed(network.settings.seed)
    network.prepare(stats)
    if group.rank:  # the workers start from the same weights, and then draw apart
        torch.manual_seed(network.settings.seed + (group.rank << 20))


def _ignoring_batch(loss: Callable[[], Tensor], batch: None, progress: Tensor) -> Tensor:
    return loss()


def _passes(
    network: Recipe, examples: Examples, epochs: int, after_epoch: EpochCallback | None, done: int
) -> Iterator[Batch]:
    """The batches after the first `done`. A pass has a random order of its own, so a resumed training finds it."""
    first, into = divmod(done, examples.steps)
    for number in count(first):
        order = torch.Generator().manual_seed(network.settings.seed + 7919 * (number + 1))
        yield from islice(examples.shuffled(order), into if number == first else 0, None)
        if after_epoch:
            network.eval()
            if not after_epoch(number + 1, epochs) or number + 1 == epochs:
                return
            network.train()


@dataclass(frozen=True)
class _Phase:
    label: str
    steps: int
    checkpoints: Checkpoints | None
    group: ProcessGroup
    new_items: Tensor | None = None

    def descend(
        self, network: Recipe, loss: Callable[[Input, Tensor], Tensor], batches: Callable[[int], Iterable[Input]]
    ) -> Curve:
        network.train()
        stepper = Stepper(network, loss, self.steps, self.group, self.new_items)
        checkpointer = self.checkpoints and Checkpointer(self.checkpoints, stepper, self.group)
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
        """The group's mean losses, on the host."""
        losses = (self.group.total(own) / self.group.size).cpu()
        if len(broken := (~losses.isfinite()).nonzero()):
            raise TrainingError(
                f"{self.label}: the loss is {losses[broken[0]].item()} at step {int(broken[0]) + 1}. "
                "Lower its learning_rate or raise its temperature."
            )
        return losses
