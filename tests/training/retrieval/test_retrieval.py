import math
from dataclasses import replace

import numpy as np
import pytest
import torch

import planted
from evenhand.training.data.queries import Request
from evenhand.training.data.vocabulary import NONE
from evenhand.training.errors import TrainingError
from evenhand.training.recipes.model import Model
from evenhand.training.retrieval import scoring
from evenhand.training.retrieval.item_bias import ItemBias
from evenhand.training.retrieval.top_k import top_k
from evenhand.training.settings.correction import Correction


@pytest.mark.parametrize(
    ("width", "levels"), [(3, 2), (37, 3), (63, 50), (1600, 1), (1600, 4), (1600, 400), (1600, 10**6)]
)
def test_top_k_equals_a_sort_with_ties_to_the_lower_index(device, width, levels):
    rng = np.random.default_rng(width + levels)
    scores = rng.integers(levels, size=(30, width)).astype(np.float32)
    scores[rng.random(scores.shape) < np.linspace(0, 1, 30)[:, None] ** 0.1] = -np.inf

    indices, _ = top_k(torch.tensor(scores, device=device), 5)

    for row, found in zip(scores, indices.tolist(), strict=True):
        best = sorted(range(width), key=lambda item: (-row[item], item))[:5]
        assert found == [item if row[item] > -np.inf else NONE for item in best]


def test_a_user_who_clicked_all_but_three_items_gets_those_three(tmp_path, device):
    model = planted.trained(tmp_path, planted.settings_of("auto", epochs=1), device)

    assert sorted(planted.recommend(planted.retriever_of(model, k=50), planted.ITEMS[3:])[0]) == planted.ITEMS[:3]
    assert len(planted.recommend(planted.retriever_of(model, k=50, exclude_seen=False), planted.ITEMS[3:])[0]) == 50


def test_an_item_vector_that_is_not_finite_is_an_error_and_no_empty_list(device):
    model = Model.untrained(planted.settings_of("auto"), planted.vocabulary_of(), device)
    model.network.items.ids.data[3] = torch.nan

    with pytest.raises(TrainingError, match=r"auto gives 1 item\(s\) a vector that is not finite"):
        planted.recommend(planted.retriever_of(model), planted.ITEMS[:2])


def test_popular_lists_eligible_items_by_clicks_then_id(device):
    vocabulary = planted.vocabulary_of(["d", "c", "b", "a", "e"])
    model = Model.untrained(planted.settings_of("popular"), vocabulary, device)
    item_stats = planted.item_stats_of(vocabulary, clicks=[2, 9, 2, 2, 5], eligible=[True, False, True, True, True])

    assert planted.recommend(planted.retriever_of(model, 3, item_stats=item_stats), [], ["a"]) == [
        ["e", "a", "c"],
        ["e", "c", "d"],
    ]


def test_the_correction_adds_its_share_of_the_log_prior(tmp_path, device):
    model = planted.trained(tmp_path, planted.settings_of("clrec-queue", epochs=1), device)
    item_stats = planted.item_stats_of(model.vocabulary, clicks=range(60))

    def scores(strength):
        answer = planted.retriever_of(model, 60, Correction(strength, None), item_stats).recommend(
            Request(planted.lists([["t0-0"]]))
        )
        return dict(zip(answer["items"][0].as_py(), answer["scores"][0].as_py(), strict=True))

    published = scores(None)
    assert scores(1) == published
    for item, score in scores(0.25).items():
        prior = (planted.ITEMS.index(item) + 1) / (sum(range(60)) + 60)
        assert score == pytest.approx(published[item] + 0.75 * math.log(prior), abs=1e-4)


def test_lists_do_not_depend_on_the_size_of_a_block(tmp_path, device, monkeypatch):
    retriever = planted.retriever_of(planted.trained(tmp_path, planted.settings_of("auto", epochs=1), device))
    requests = [clicks[: user % 4] for user, clicks in enumerate(planted.histories(users=50))]
    at_once = planted.recommend(retriever, *requests)

    monkeypatch.setattr(scoring, "MOST_USERS_PER_BLOCK", 7)

    assert planted.recommend(retriever, *requests) == at_once


def test_the_correction_gives_a_new_item_the_median_prior_and_popular_does_not(tmp_path):
    model = planted.trained(tmp_path, planted.settings_of("auto", epochs=1))
    item_stats = replace(planted.item_stats_of(model.vocabulary, clicks=range(60)), is_new=np.isin(range(60), [0, 59]))

    bias = ItemBias.of(model, item_stats, Correction(0, None))

    assert bias.personal.tolist() == pytest.approx([bias.prior[30], *bias.prior[1:]])
    assert bias.prior.argmin() == 0


def test_the_priors_list_goes_deeper_for_a_later_request_that_needs_it(device):
    model = Model.untrained(planted.settings_of("popular"), planted.vocabulary_of(), device)
    retriever = planted.retriever_of(model, 2, item_stats=planted.item_stats_of(model.vocabulary, clicks=range(60)))

    short, deep = (planted.recommend(retriever, seen)[0] for seen in ([], planted.ITEMS[10:]))

    assert (short, deep) == (planted.ITEMS[:57:-1], planted.ITEMS[9:7:-1])
