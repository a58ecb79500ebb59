"""What the trainer and the retriever ask of a recipe."""

from abc import ABC, abstractmethod

from torch import Tensor, nn
from torch.nn import functional as F

from ..encoders import AttentionPooling
from ..examples import Batch
from ..settings import RecipeSettings
from ..towers import ItemTower
from ..vocabulary import Vocabulary


class Recipe(nn.Module, ABC):
    """Two towers and a loss. An item's score is its best inner product with the user's vectors."""

    def __init__(self, settings: RecipeSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings = settings
        self.items = ItemTower(vocabulary, settings.width)
        self.encoder = AttentionPooling(settings.width, settings.history)

    def user_vectors(self, history: Tensor) -> Tensor:
        """[B, K, d] from history [B, T]."""
        return F.normalize(self.encoder(history, self.items), dim=-1) / self.settings.temperature

    def item_vectors(self, items: Tensor) -> Tensor:
        """[N, d] from indices [N]."""
        return F.normalize(self.items(items), dim=-1)

    def prepare(self, targets: Tensor, clicks: Tensor) -> None:
        """Called before training with each item's count [M] among the targets to come, and in the window."""
        self.items.wake(targets > 0)

    @abstractmethod
    def loss(self, batch: Batch, progress: Tensor) -> Tensor:
        """The scalar loss, `progress` of the way (0 to 1) through training."""

    def after_step(self) -> None:
        """Called after each optimiser step."""
