import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planted
from evenhand.training.data.queries import Request
from evenhand.training.recipes.model import Model
from evenhand.training.scorers.retriever import Reason, Retriever

ITEMS = list("abcdefgh")
SEQUENCES = ["ab", "ab", "ab", "ac", "de"]


def baseline(recipe, k=5, eligible=None, **rule):
    """The later a letter, the more popular."""
    vocabulary = planted.vocabulary_of(ITEMS)
    stats = planted.item_stats_of(vocabulary, 10 + np.arange(8), eligible, SEQUENCES)
    model = Model.untrained(planted.settings_of(recipe), vocabulary, planted.CPU)
    return planted.retriever_of(model, k, item_stats=stats, **rule)


def letters(retriever, *histories):
    return ["".join(items) for items in planted.recommend(retriever, *map(list, histories))]


def test_co_visits_lists_the_neighbours_by_their_counts_and_then_the_most_popular():
    assert letters(baseline("co-visits"), "a", "d", "h", "") == ["bchgf", "ehgfc", "gfedc", "hgfed"]


def test_the_latest_click_counts_for_more():
    assert letters(baseline("co-visits", 3), "affffd", "dffffa") == ["ebc", "bce"]


def test_repeats_lists_the_users_own_items_before_those():
    assert letters(baseline("repeats", exclude_seen=False), "ad", "aaad") == ["dabec", "adbce"]


@pytest.mark.parametrize("recipe", ["co-visits", "repeats"])
def test_what_is_seen_blocked_or_not_eligible_is_never_listed(recipe):
    retriever = baseline(recipe, 8, eligible=[item != "c" for item in ITEMS], blocked=["b", "?"])

    assert letters(retriever, "ad") == ["ehgf"]


def test_each_item_has_its_reason():
    reasons = baseline("repeats", 4, exclude_seen=False).reasons(Request(planted.lists([["d", "h"]])), 4)

    own, popular = Reason("repeats"), Reason("popular")
    assert reasons == {"h": own, "d": own, "e": Reason("co-visits", "d"), "g": popular}


def test_a_huge_history_is_answered_from_its_latest_clicks():
    assert letters(baseline("repeats", 2, exclude_seen=False), "g" * 300_000 + "a" * 2000) == ["ab"]


def test_within_a_visit_an_item_newer_than_the_model_is_offered_again_unless_it_is_kept_out(tmp_path):
    baseline("repeats", 8, exclude_seen=False, repeats_unknown=True, blocked=["x"]).save(tmp_path / "model")
    retriever = Retriever.load(tmp_path / "model", planted.CPU)
    request = Request(planted.lists([list("vwaxyz"), ["a"], ["z"]]), excluded=planted.lists([["y"], None, []]))

    answer = retriever.recommend(request)

    assert ["".join(items) for items in answer["items"].to_pylist()] == ["zwabchgf", "abchgfed", "zhgfedcb"]
    assert all(scores == sorted(scores, reverse=True) for scores in answer["scores"].to_pylist())
    assert letters(baseline("repeats", 8, exclude_seen=False), "az") == ["abchgfed"]


def test_no_user_gives_no_list():
    assert baseline("repeats").recommend(Request(pa.array([], pa.list_(pa.string())))).num_rows == 0


def test_only_the_latest_clicks_can_be_newer_than_the_model():
    assert letters(baseline("repeats", 4, exclude_seen=False, repeats_unknown=True), "z" + "a" * 10) == ["abch"]


@settings(deadline=None)
@given(st.lists(st.text("abcdefgh?", max_size=12), min_size=1, max_size=5), st.integers(1, 9))
def test_popular_skips_exactly_what_each_user_has_seen(histories, k):
    retriever = baseline("popular", k, eligible=[item != "c" for item in ITEMS])

    assert letters(retriever, *histories) == ["".join(i for i in "hgfedba" if i not in seen)[:k] for seen in histories]
