"""The recipe behind every preset: the encoder, negatives, loss and tasks that its settings name."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn

from ..data.batches import Batch, Visits
from ..data.training_stats import TrainingStats
from ..data.vocabulary import Vocabulary
from ..nn.losses import Pointwise, build_loss
from ..nn.negatives import build_negatives
from ..nn.tasks import Encoded, ItemSSL, build_task
from ..settings.recipe import RecipeSettings
from .recipe import Recipe


class Composed(Recipe):
    def __init__(self, settings: RecipeSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.negatives = build_negatives(settings, self.items, self.encoder)
        self.objective = build_loss(settings, vocabulary, self.items)
        self._tasks = [build_task(part, self.items) for part in settings.active_tasks]
        self.tasks = nn.ModuleList(self._tasks)

    def scaled(self, encoded: Tensor) -> Tensor:
        return (
            super().scaled(encoded) * self.objective.scale()
            if isinstance(self.objective, Pointwise)
            else super().scaled(encoded)
        )

    def log_prior(self) -> Tensor | None:
        return self.objective.log_prior() if isinstance(self.objective, Pointwise) else None

    def prepare(self, stats: TrainingStats) -> None:
        super().prepare(stats)
        self.negatives.prepare(stats, self.items)
        for task in self._tasks:
            task.prepare(stats, self.items)
        self.objective.prepare(stats, self.items)  # last, as it may copy the rows that the others have initialised

    def pretraining(self) -> list[tuple[Callable[[], Tensor], int]]:
        tasks = [task for task in self._tasks if isinstance(task, ItemSSL) and task.pretraining_steps]
        return [(partial(task.contrast, self.items), task.pretraining_steps) for task in tasks]

    def loss(self, batch: Batch, progress: Tensor) -> Tensor:
        users, encoders_loss = self.encoder.learn(batch, self.items)
        scaled = self.scaled(users).index_select(0, batch.visit) if isinstance(batch, Visits) else self.scaled(users)
        loss: Tensor = self.objective(scaled, self.negatives(batch, self.items)) + encoders_loss
        if isinstance(self.objective, Pointwise):
            loss = loss + self.objective.penalty(self.items, batch.target)
        for task in self._tasks:
            if task.weight:
                loss = loss + task.weight * task(Encoded(batch, users, self.encoder, self.items), progress)
        return loss

    def after_step(self) -> None:
        self.objective.after_step(self.items)
