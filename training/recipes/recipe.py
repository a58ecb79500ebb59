"""What the trainer and the retriever ask of a recipe."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F

from ..data.batches import Batch
from ..data.training_stats import TrainingStats
from ..data.vocabulary import Vocabulary
from ..nn.encoders import build_encoder
from ..nn.towers import ItemTower
from ..settings.recipe import RecipeSettings


class Recipe(nn.Module, ABC):
    """An item's score is its best inner product with the user's vectors.

    A module whose parameter has a row for each item, feature value, field or user says so in `keyed_by`, like
    {"bias": "ids"}. Those rows follow their names into the next day's vocabulary. Buffers start afresh.
    """

    def __init__(self, settings: RecipeSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings = settings
        self.items = ItemTower(settings, vocabulary)
        self.encoder = build_encoder(settings, vocabulary)

    def user_vectors(self, history: Tensor, users: Tensor | None = None) -> Tensor:
        """[B, K, d] from history [B, T] and users' indices [B]."""
        return self.scaled(self.encoder(history, self.items, users))

    def item_vectors(self, items: Tensor) -> Tensor:
        """[..., d] from indices [...]."""
        return self.items.scored(items)

    def scaled(self, encoded: Tensor) -> Tensor:
        """An encoder's vectors as they enter a score."""
        return (F.normalize(encoded, dim=-1) if self.items.is_unit else encoded) / self.settings.temperature

    def log_prior(self) -> Tensor | None:
        """[M] a learned bias for each item, which the popularity correction uses in place of its share of clicks."""
        return None

    def prepare(self, stats: TrainingStats) -> None:
        """Called before training, and before fine-tuning."""
        self.items.wake(stats.targets > 0)

    def pretraining(self) -> list[tuple[Callable[[], Tensor], int]]:
        """Losses to minimise, each for a number of steps, before a new model sees any click."""
        return []

    @abstractmethod
    def loss(self, batch: Batch, progress: Tensor) -> Tensor:
        """The scalar loss, `progress` of the way (0 to 1) through training."""

    def after_step(self) -> None:
        """Called after each optimiser step."""
