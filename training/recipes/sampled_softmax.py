"""The likelihood baseline: it fits the log as it is, exposure bias included."""

from torch import Tensor

from ..examples import Batch
from ..losses import sampled_softmax_loss
from ..negatives import Proposal
from ..settings import RecipeSettings
from ..tally import Tally
from ..vocabulary import Vocabulary
from .recipe import Recipe


class SampledSoftmax(Recipe):
    def __init__(self, settings: RecipeSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.proposal = Proposal(len(vocabulary))

    def prepare(self, targets: Tensor, clicks: Tensor) -> None:
        super().prepare(targets, clicks)
        self.proposal.weigh(clicks)

    def loss(self, batch: Batch, progress: Tensor) -> Tensor:
        drawn = Tally.of(self.proposal.draw(self.settings.negative_count))
        return sampled_softmax_loss(
            self.user_vectors(batch.history)[:, 0],
            self.item_vectors(batch.target),
            self.item_vectors(drawn.items),
            self.proposal.log_chance[batch.target],
            self.proposal.log_chance[drawn.items] - drawn.copies.log(),
        )
