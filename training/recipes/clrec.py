"""CLRec (Zhou et al., KDD 2021): other users' recent clicks are the negatives."""

from torch import Tensor

from ..examples import Batch
from ..losses import contrastive_loss
from ..negatives import Queue
from ..settings import RecipeSettings
from ..tally import Tally
from ..vocabulary import Vocabulary
from .recipe import Recipe


class QueueContrast(Recipe):
    def __init__(self, settings: RecipeSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.queue = Queue(max(settings.negative_count, settings.batch_size))

    def loss(self, batch: Batch, progress: Tensor) -> Tensor:
        queued = Tally.of(self.queue.push(batch.target))
        return contrastive_loss(
            self.user_vectors(batch.history)[:, 0],
            self.item_vectors(queued.items),
            queued.copies,
            queued.places[-len(batch.target) :],
        )
