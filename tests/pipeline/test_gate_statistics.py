"""The gate as an instrument: its error rates over many draws of a day's users, with real models and lists."""

from copy import deepcopy

import numpy as np
import pyarrow as pa
import pytest
import torch

import planted
from evenhand.config.policies import Gate
from evenhand.pipeline.gate import Comparison, Incumbent
from evenhand.training.evaluation.evaluator import Evaluator
from evenhand.training.evaluation.intervals import Ratio
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.evidence import LOGGED, RATES
from evenhand.training.settings.lists import ListRule

POPULATION = 6000
DRAWS = 40


def shuffled(model, share, seed):
    """With the vectors of a share of the items dealt out among them again."""
    copy, rng = deepcopy(model), np.random.default_rng(seed)
    rows = rng.permutation(60)[: int(60 * share)]
    copy.network.items.ids.data[rows] = model.network.items.ids.data[rng.permutation(rows)]
    return copy


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    """Of a sound, a damaged and a shuffled model, for users whose next click is in their taste four times in five."""
    sound = planted.trained(
        tmp_path_factory.mktemp("gate"), planted.settings_of("clrec-queue"), vocabulary=planted.vocabulary_of()
    )
    rng, sequences = np.random.default_rng(0), planted.histories(POPULATION, length=4, seed=1)
    weights = [[weight] for weight in 1 / rng.integers(3, 12, POPULATION)]
    panel = {
        "user_id": [str(user) for user in range(POPULATION)],
        "history": [clicks[:3] for clicks in sequences],
        "targets": [[clicks[3] if rng.random() < 0.8 else rng.choice(planted.ITEMS)] for clicks in sequences],
        **{"clicks": weights, "impressions": weights, "random": [[1.0]] * POPULATION},
    }
    judge = Evaluator(
        pa.table(panel),
        planted.item_stats_of(sound.vocabulary),
        ListRule(4, True),
        {"clicks": rng.integers(1, 9, 60), "impressions": rng.integers(1, 30, 60)},
    )
    models = {"sound": sound, "damaged": shuffled(sound, 0.15, 0), "shuffled": shuffled(sound, 1, 0)}
    with torch.no_grad():
        return {name: judge.measure(model, Correction(None, None)).ratios for name, model in models.items()}


def promotions(hits, new, incumbent, evidence, users):
    rng, count = np.random.default_rng(users), 0
    for _ in range(DRAWS):
        day = rng.choice(POPULATION, users, replace=False)
        judged = {
            role: {
                key: Ratio(hits[name][key].earned[day], hits[name][key].possible[day])
                for key in (LOGGED, RATES[evidence])
            }
            for role, name in [("new", new), ("incumbent", incumbent)]
        }
        count += Comparison(judged, evidence, Incumbent(), Gate()).decide().winner == "new"
    return count


@pytest.mark.parametrize("evidence", RATES)
@pytest.mark.parametrize("users", [1, 3, 8, 30, 400])
def test_a_model_with_shuffled_item_vectors_is_never_promoted_over_a_sound_champion(hits, evidence, users):
    assert promotions(hits, "shuffled", "sound", evidence, users) == 0


@pytest.mark.parametrize("evidence", RATES)
def test_a_clearly_better_model_is_promoted_nine_times_in_ten_and_a_clearly_worse_one_hardly_ever(hits, evidence):
    assert 1.15 < hits["sound"][LOGGED].value / hits["damaged"][LOGGED].value < 1.5
    assert promotions(hits, "sound", "damaged", evidence, 280) >= 0.9 * DRAWS
    assert promotions(hits, "damaged", "sound", evidence, 280) <= 1
