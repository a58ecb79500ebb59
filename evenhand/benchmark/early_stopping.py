"""End a benchmark's training once its validation clicks stop gaining."""

import logging
import time

import torch
from torch import Tensor

from evenhand.training.evaluation.evaluator import Evaluator
from evenhand.training.evaluation.intervals import Ratio, paired_error
from evenhand.training.evaluation.metrics import accuracy
from evenhand.training.recipes.model import Model
from evenhand.training.settings.correction import Correction

log = logging.getLogger(__name__)

MOST_CHECKS = 6
PATIENCE = 2  # checks in a row that are clearly worse than the best


class EarlyStopping:
    """Keeps the latest weights whose validation NDCG is within a standard error of the best so far.

    Simply taking the best would, on a weak signal, hand back barely trained weights by luck.
    """

    def __init__(self, model: Model, evaluator: Evaluator, correction: Correction) -> None:
        self._model, self._evaluator, self._correction = model, evaluator, correction
        self._weights: dict[str, Tensor] = {}
        self._misses = 0
        self._best: Ratio | None = None
        self.kept_ndcg: float | None = None
        self.kept_epoch = self.epochs_made = 0
        self.seconds = 0.0

    def goes_on(self, done: int, planned: int) -> bool:
        """To be called after each pass. After the last, the model has the weights that were kept."""
        assert self._model.network is not None
        self.epochs_made = done
        if not len(self._evaluator.panel):
            self.kept_epoch = done
        if not len(self._evaluator.panel) or (planned - done) % -(-planned // MOST_CHECKS):
            return True
        if self._model.device.type == "cuda":
            torch.cuda.synchronize()  # or queued steps would be timed as validation
        began = time.monotonic()
        targets = self._evaluator.targets
        ndcg = accuracy(
            targets.ranks(self._evaluator.lists(self._model, self._correction).items), targets, self._evaluator.rule.k
        )["ndcg"]
        log.info("%s: validation NDCG %.4f after pass %d", self._model.settings.name, ndcg.value, done)
        self._misses += 1
        if self._best is None or ndcg.value >= self._best.value:
            self._best = ndcg
        if self._best.value - ndcg.value <= paired_error(self._best, ndcg):
            self.kept_ndcg, self.kept_epoch, self._misses = ndcg.value, done, 0
            self._weights = {name: value.clone() for name, value in self._model.network.state_dict().items()}
        if done == planned or self._misses >= PATIENCE:
            self._model.network.load_state_dict(self._weights)
        self.seconds += time.monotonic() - began
        return self._misses < PATIENCE
