"""Learning from a user's own impressions, and what `auto` becomes."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import planted
from evenhand.training.data.queries import Request
from evenhand.training.data.shards import Selection
from evenhand.training.fit.corpus import Corpus
from evenhand.training.fit.trainer import train
from evenhand.training.recipes.model import Model
from evenhand.training.settings.auto import DataProfile, resolve_auto
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.recipe import RecipeSettings

RATES = np.linspace(0.05, 0.6, 12)
BOOSTED = 4


def ranks_after_training(folder, recipe, showings, top_place=None):
    """Of twelve items that everyone clicks at the same RATES, but half as often below the first place."""
    rng, users, items = np.random.default_rng(0), [], planted.ITEMS[:12]
    for user in range(6000):
        shown = rng.choice(12, 4, p=showings / showings.sum())
        if top_place is not None and user % 10:
            shown = [*sorted(shown, key=lambda item: item != top_place)]
        rows = [
            {"item": items[item], "place": place, "clicked": rng.random() < RATES[item] * (0.5 if place else 1)}
            for place, item in enumerate(shown)
        ]
        clicks = ["t5-0", *(row["item"] for row in rows if row["clicked"])]
        times = [0] + [1] * (len(clicks) - 1)
        users.append({"draw": user, "items": clicks, "times": times, "visits": [{"since": 1, "shown": rows}]})
    pq.write_table(pa.Table.from_pylist(users), folder / "shard.parquet")
    corpus = Corpus([folder / "shard.parquet"], visits=[folder / "shard.parquet"])
    model = Model.untrained(
        planted.settings_of(**recipe, batch_size=512), planted.vocabulary_of([*items, "t5-0"]), planted.CPU
    )
    train(model, corpus, corpus.examples(model, Selection()))
    (listed,) = planted.recommend(planted.retriever_of(model, k=12), ["t5-0"])
    return np.array([listed.index(item) for item in items])


POINTWISE = {"recipe": "clrec-batch", "negatives": "impressions", "loss": "pointwise"}


def test_showing_an_item_twice_as_often_leaves_its_rank_where_a_likelihood_model_lifts_it(tmp_path):
    even, doubled = np.ones(12), np.where(np.arange(12) == BOOSTED, 2.0, 1)

    before, after = (ranks_after_training(tmp_path, POINTWISE, showings) for showings in (even, doubled))
    biased = ranks_after_training(tmp_path, {"recipe": "sampled-softmax"}, doubled)

    assert np.abs(before - np.arange(12)[::-1]).max() <= 1
    assert abs(after[BOOSTED] - before[BOOSTED]) <= 1
    assert biased[BOOSTED] <= before[BOOSTED] - 2


def test_an_item_that_is_always_shown_first_gains_nothing_by_it(tmp_path):
    assert abs(ranks_after_training(tmp_path, POINTWISE, np.ones(12), top_place=BOOSTED)[BOOSTED] - 7) <= 1


def test_the_correction_of_such_a_model_scales_its_item_biases_and_ignores_clicks(tmp_path, device):
    model = planted.trained(tmp_path, planted.settings_of(**POINTWISE, epochs=1), device)
    item_stats = planted.item_stats_of(model.vocabulary, clicks=range(60))

    def scores(strength):
        answer = planted.retriever_of(model, 60, Correction(strength, None), item_stats).recommend(
            Request(planted.lists([["t0-0"]]))
        )
        return np.array(
            [score for _, score in sorted(zip(answer["items"][0].as_py(), answer["scores"][0].as_py(), strict=True))]
        )

    assert scores(0.25) - scores(1) == pytest.approx(
        0.75 * model.network.log_prior().detach().cpu().numpy()[1:], abs=1e-5
    )
    assert (scores(None) == scores(0)).all()


@pytest.mark.parametrize(
    ("entry", "has_features", "has_impressions", "negatives", "tasks"),
    [
        ({}, False, False, "queue", []),
        ({}, True, False, "queue", ["ssl-cfm"]),
        ({}, True, True, "impressions", ["ssl-cfm"]),
        ({"tasks": ["u2u"]}, False, True, "impressions", ["u2u"]),
        ({"negatives": "queue"}, False, True, "queue", []),
        ({"recipe": "clrec-queue"}, True, True, "queue", []),
    ],
)
def test_auto_suits_itself_to_the_data_and_keeps_what_the_user_set(
    entry, has_features, has_impressions, negatives, tasks
):
    settings = RecipeSettings.model_validate(
        {"recipe": "auto", "name": "mine", "strength": 0.3, "batch_size": 512} | entry
    )

    found = resolve_auto(settings, DataProfile(has_features, has_impressions, "impressions"))

    assert (found.negatives.kind, [task.kind for task in found.tasks]) == (negatives, tasks)
    assert (found.name, found.strength, found.batch_size) == ("mine", 0.3, 512)
