"""Train one recipe on a split with early stopping, and only then score it on the test users."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor

from .auto import suited
from .dial import untuned_dial
from .item_terms import ItemTerms
from .judging import Judge, Measured
from .metrics import accuracy, auc_by_user, ndcg_among_shown
from .model import Model
from .presets import POPULAR
from .ratios import Ratio, paired_error
from .retrieval import Ranker
from .settings import Dial, RecipeSettings
from .shards import Selection
from .split import Split
from .trainer import train
from .vocabulary import positions

log = logging.getLogger(__name__)

MOST_CHECKS = 6
PATIENCE = 2  # checks in a row that are clearly worse than the best


@dataclass(frozen=True)
class Rules:
    k: int
    exclude_seen: bool
    keep_logged: float


@dataclass(frozen=True)
class Trial:
    split: Split
    rules: Rules
    model: Model
    dial: Dial
    epochs: int  # that the kept weights had
    validation_ndcg: float | None
    train_seconds: float  # without validation
    examples_per_second: float

    @property
    def terms(self) -> ItemTerms:
        return ItemTerms.of(self.model, self.split.moment, self.dial)

    def test(self) -> Measured:
        judge = Judge(self.split.tested_users(), self.split.moment, self.rules.k, self.rules.exclude_seen)
        return judge.measure(self.model, self.dial)

    def among_shown(self) -> dict[str, NDArray[np.float64]]:
        """How each test user who also has unclicked test items has their own test items ranked."""
        users = self.split.tested_users().filter(pc.list_value_length(pc.field("unclicked")) > 0)
        sides = [users[side].combine_chunks() for side in ("targets", "unclicked")]
        owners = np.concatenate([np.array(pc.list_parent_indices(side), dtype=np.int64) for side in sides])
        items = np.concatenate([positions(side.flatten(), self.model.vocabulary.ids) for side in sides])
        order = np.argsort(owners, kind="stable")
        ranker = Ranker(self.model, self.terms, exclude_seen=False)
        scores = ranker.score(users["history"], users["user_id"], owners[order], items[order])
        scored = owners[order], scores, order < len(sides[0].flatten())
        return {"auc": auc_by_user(*scored), "ndcg_among_shown": ndcg_among_shown(*scored, self.rules.k)}


def run_trial(
    split: Split, settings: RecipeSettings, rules: Rules, device: torch.device, source: bytes | None = None
) -> Trial:
    moment, corpus = split.moment, split.corpus
    settings = suited(settings, bool(moment.vocabulary.fields), has_impressions=False)
    judge = Judge(split.table("validation"), moment, rules.k, rules.exclude_seen)
    model = Model.untrained(settings, corpus.vocabulary_for(settings, moment.vocabulary), device, source)
    examples = corpus.examples(model, Selection())
    dial = replace(untuned_dial(settings), half_life=None)
    stopping = _EarlyStopping(model, judge, dial)
    began = time.monotonic()
    train(model, corpus, examples, stopping.goes_on)
    seconds = time.monotonic() - began - stopping.seconds
    stopping.restore()
    if len(judge.panel):
        popular = Model.untrained(RecipeSettings.model_validate(POPULAR), moment.vocabulary, device)
        dial = judge.tune({settings.name: model}, {}, popular, "clicks", rules.keep_logged)[settings.name].dial
    rate = stopping.epochs_made * len(examples) / seconds
    return Trial(split, rules, model, dial, stopping.kept_epoch, stopping.kept_ndcg, seconds, rate)


class _EarlyStopping:
    """Keeps the latest weights whose validation NDCG is within a standard error of the best so far.

    Simply taking the best would, on a weak signal, hand back barely trained weights by luck.
    """

    def __init__(self, model: Model, judge: Judge, dial: Dial) -> None:
        self._model, self._judge, self._dial = model, judge, dial
        self._weights: dict[str, Tensor] = {}
        self._misses = 0
        self._best: Ratio | None = None
        self.kept_ndcg: float | None = None
        self.kept_epoch = self.epochs_made = 0
        self.seconds = 0.0

    def goes_on(self, done: int, planned: int) -> bool:
        assert self._model.network is not None
        self.epochs_made = done
        if not len(self._judge.panel):
            self.kept_epoch = done
        if not len(self._judge.panel) or (planned - done) % -(-planned // MOST_CHECKS):
            return True
        if self._model.device.type == "cuda":
            torch.cuda.synchronize()  # or queued steps would be timed as validation
        began = time.monotonic()
        targets = self._judge.targets
        ndcg = accuracy(targets.ranks(self._judge.lists(self._model, self._dial)), targets, self._judge.k)["ndcg"]
        log.info("%s: validation NDCG %.4f after pass %d", self._model.settings.name, ndcg.value, done)
        self._misses += 1
        if self._best is None or ndcg.value >= self._best.value:
            self._best = ndcg
        if self._best.value - ndcg.value <= paired_error(self._best, ndcg):
            self.kept_ndcg, self.kept_epoch, self._misses = ndcg.value, done, 0
            self._weights = {name: value.clone() for name, value in self._model.network.state_dict().items()}
        self.seconds += time.monotonic() - began
        return self._misses < PATIENCE

    def restore(self) -> None:
        if self._weights and self._model.network is not None:
            self._model.network.load_state_dict(self._weights)
