"""seq2seq (Ma et al., KDD 2020): each intent of the past predicts the same intent of the future."""

from torch import Tensor

from ...data.batches import Futures
from ...settings import parts
from ..encoders.disentangled import FUTURE, Disentangled
from ..losses.softmax import log_partition
from .task import Encoded, Task


class Seq2Seq(Task):
    def __init__(self, part: parts.Seq2Seq) -> None:
        super().__init__(part.weight)
        self.share = part.share

    def forward(self, encoded: Encoded, progress: Tensor) -> Tensor:
        assert isinstance(encoded.batch, Futures)
        assert isinstance(encoded.encoder, Disentangled)
        future = encoded.encoder.intents(encoded.batch.future, encoded.items, FUTURE)
        return agreement_loss(encoded.users, future, self.share)


def agreement_loss(past: Tensor, future: Tensor, share: float) -> Tensor:
    """Of intents [B, K, d]. Only the share that already agree best are trained: the future may hold new intents."""
    queries, keys = past.flatten(0, 1), future.flatten(0, 1)
    losses = log_partition(queries, keys, keys.new_zeros(len(keys))) - (queries * keys).sum(dim=1)
    return losses.topk(int(share * len(losses) + 1e-9), largest=False).values.sum() / len(past)
