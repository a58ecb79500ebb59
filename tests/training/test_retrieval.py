import math
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
import torch

import planted
from evenhand.training import scoring
from evenhand.training.errors import TrainingError
from evenhand.training.item_terms import ItemTerms
from evenhand.training.model import Model
from evenhand.training.moment import Catalogue, moment_after
from evenhand.training.settings import HALF_LIVES, Dial
from evenhand.training.top_k import top_k
from evenhand.training.vocabulary import NONE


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
    moment = planted.moment_of(vocabulary, clicks=[2, 9, 2, 2, 5], eligible=[True, False, True, True, True])

    assert planted.recommend(planted.retriever_of(model, 3, moment=moment), [], ["a"]) == [
        ["e", "a", "c"],
        ["e", "c", "d"],
    ]


def test_the_dial_adds_its_share_of_the_log_prior(tmp_path, device):
    model = planted.trained(tmp_path, planted.settings_of("clrec-queue", epochs=1), device)
    moment = planted.moment_of(model.vocabulary, clicks=range(60))

    def scores(strength):
        answer = planted.retriever_of(model, 60, Dial(strength, None), moment).recommend(planted.lists([["t0-0"]]))
        return dict(zip(answer["items"][0].as_py(), answer["scores"][0].as_py(), strict=True))

    published = scores(None)
    assert scores(1) == published
    for item, score in scores(0.25).items():
        prior = (planted.ITEMS.index(item) + 1) / (sum(range(60)) + 60)
        assert score == pytest.approx(published[item] + 0.75 * math.log(prior), abs=1e-4)


def test_lists_do_not_depend_on_the_size_of_a_block(tmp_path, device, monkeypatch):
    retriever = planted.retriever_of(planted.trained(tmp_path, planted.settings_of("auto", epochs=1), device))
    requests = [one[: user % 4] for user, one in enumerate(planted.histories(users=50))]
    at_once = planted.recommend(retriever, *requests)

    monkeypatch.setattr(scoring, "MOST_USERS_PER_BLOCK", 7)

    assert planted.recommend(retriever, *requests) == at_once


def daily_table(*rows):
    """Of (item, day of March, clicks), all made as the day ends."""
    return pa.Table.from_pylist(
        [
            {"item_id": item, "day": date(2026, 3, day), "clicks": n, "decayed": [float(n)] * len(HALF_LIVES)}
            for item, day, n in rows
        ]
    )


def test_a_moment_decays_earlier_days_and_knows_no_later_one():
    moment = moment_after(date(2026, 3, 3), daily_table(("old", 1, 800), ("new", 3, 400), ("later", 4, 9)), None)

    assert moment.vocabulary.ids.to_pylist() == ["new", "old"]
    assert moment.decayed[:, HALF_LIVES.index(24)].tolist() == [400, 200]
    assert moment.log_prior(None).argmax() == 1
    assert moment.log_prior(24).argmax() == 0
    assert np.exp(moment.log_prior(0.25)).sum() == pytest.approx(1)


@pytest.mark.parametrize(("has_start_dates", "expected"), [(True, ["always", "listed"]), (False, ["unlisted"])])
def test_eligible_items_follow_the_catalogues_dates(has_start_dates, expected):
    march = [None, *(date(2026, 3, day) for day in range(1, 5))]
    items = pa.table(
        {
            "item_id": ["always", "listed", "coming", "expired"],
            "available_from": [None, march[3], march[4], march[1]],
            "available_until": [None, march[3], None, march[2]],
        }
    )

    moment = moment_after(
        march[3], daily_table(("expired", 1, 1), ("unlisted", 2, 1)), Catalogue(items, [], has_start_dates)
    )

    assert moment.vocabulary.ids.filter(moment.eligible).to_pylist() == expected


def test_the_dial_gives_a_new_item_the_median_prior_and_popular_does_not(tmp_path):
    model = planted.trained(tmp_path, planted.settings_of("auto", epochs=1))
    moment = replace(planted.moment_of(model.vocabulary, clicks=range(60)), is_new=np.isin(range(60), [0, 59]))

    terms = ItemTerms.of(model, moment, Dial(0, None))

    assert terms.personal.tolist() == pytest.approx([terms.prior[30], *terms.prior[1:]])
    assert terms.prior.argmin() == 0
