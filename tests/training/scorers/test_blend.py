"""A blend on a log where the towers know tastes, and only counts know that each item has one usual successor."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import planted
from evenhand.training.data.queries import Request
from evenhand.training.evaluation.evaluator import Evaluator
from evenhand.training.fit.blending import fitted_combiners, unfitted_combiner
from evenhand.training.scorers import members, shortlist
from evenhand.training.scorers.retriever import Retriever
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.evidence import LOGGED
from evenhand.training.settings.lists import ListRule

SUCCESSOR = {item: planted.ITEMS[(place + 23) % 60] for place, item in enumerate(planted.ITEMS)}
ACCURATE = Correction(0, None)


def panel(target, seed, users=600, **weights):
    rng, histories = np.random.default_rng(seed), planted.histories(users, 3, seed)
    columns = {"user_id": list(map(str, range(users))), "history": histories, "clicks": [[1.0]] * users}
    return pa.table(columns | {"targets": [[target(history, rng)] for history in histories]} | weights)


def either(history, rng):
    """The last click's successor, or another item of the taste."""
    others = [item for item in planted.ITEMS if item[:2] == history[0][:2] and item not in history]
    return SUCCESSOR[history[-1]] if rng.random() < 0.4 else rng.choice(others)


@pytest.fixture(scope="module")
def towers(tmp_path_factory):
    return planted.trained(tmp_path_factory.mktemp("blend"), planted.settings_of("auto"))


@pytest.fixture(scope="module")
def stats(towers):
    return planted.item_stats_of(towers.vocabulary, sequences=SUCCESSOR.items())


@pytest.fixture(scope="module")
def blend(towers, stats):
    (combiner,) = fitted_combiners(towers, [Evaluator(panel(either, 1), stats, ListRule(8, True))], "clicks")
    return replace(towers, combiner=combiner)


def served(model, stats, strength=0.25, k=8, **rule):
    return planted.retriever_of(model, k, Correction(strength, None), stats, **rule)


def test_it_finds_what_either_member_finds_for_other_users_and_says_who_found_it(towers, stats, blend):
    test = Evaluator(panel(either, 2), stats, ListRule(8, True))

    alone, together = (test.measure(model, ACCURATE).metrics for model in (towers, blend))

    assert alone[LOGGED] < 0.7
    assert together[LOGGED] > 0.97
    assert together["member_co_visits_hit_share"] == pytest.approx(0.4, abs=0.07)
    assert together["member_towers_list_share"] > 0.8
    assert together["member_repeats_list_share"] == 0


def test_a_combiner_that_learns_from_one_half_has_not_seen_the_other(towers, stats):
    first = Evaluator(panel(either, 1), stats, ListRule(8, True))
    seconds = [Evaluator(panel(target, 2), stats, ListRule(8, True)) for target in (either, lambda history, _: "t0-0")]

    (evaluated, kept), (same, other) = (fitted_combiners(towers, [first, second], "clicks") for second in seconds)

    assert evaluated.output.tolist() == same.output.tolist()
    assert kept.output.tolist() != other.output.tolist()


def test_with_no_held_out_click_it_keeps_the_weights_that_it_starts_from(towers, stats):
    (combiner,) = fitted_combiners(towers, [Evaluator(panel(either, 1)[:0], stats, ListRule(8, True))], "clicks")

    assert not combiner.output.any()
    assert (
        Evaluator(panel(either, 2), stats, ListRule(8, True))
        .measure(replace(towers, combiner=combiner), ACCURATE)
        .metrics[LOGGED]
        > 0.55
    )


def test_the_evidence_decides_whether_it_learns_a_popularity_that_exposure_explains(towers):
    """Every third item is shown, and so clicked, ten times as often, except in random traffic."""
    shown = np.where(np.arange(60) % 3, 20.0, 200.0)
    stats = planted.item_stats_of(towers.vocabulary, clicks=shown.astype(int))

    def drawn(chances):
        def target(history, rng):
            own = np.array([item[:2] == history[0][:2] and item not in history for item in planted.ITEMS]) * chances
            return rng.choice(planted.ITEMS, p=own / own.sum())

        return target

    logged = panel(drawn(shown), 1, impressions=[[0.1]] * 600, random=[[0.0]] * 600)
    at_random = panel(drawn(np.ones(60)), 2, impressions=[[0.1]] * 600, random=[[1.0]] * 600)

    def lift(evidence, users):
        held_out = Evaluator(users, stats, ListRule(8, True), {"impressions": shown})
        model = replace(towers, combiner=fitted_combiners(towers, [held_out], evidence)[0])
        scores = held_out.scorer(model, ACCURATE).scores(
            held_out.queries(model), np.arange(10) + 10 * (np.arange(len(users)) % 6)[:, None]
        )
        is_pushed = (np.arange(10) + 10 * (np.arange(len(users)) % 6)[:, None]) % 3 == 0
        return scores[is_pushed].mean() - scores[~is_pushed].mean()

    assert lift("clicks", logged) == pytest.approx(np.log(10), abs=0.5)
    assert lift("impressions", logged) == pytest.approx(0, abs=0.5)
    assert lift("random", pa.concat_tables([logged, at_random])) == pytest.approx(0, abs=0.5)


def test_at_full_strength_it_is_its_towers_without_popularity(towers, stats, blend):
    requests = planted.histories(20, 3, seed=3)

    assert planted.recommend(served(blend, stats, 1), *requests) == planted.recommend(
        served(towers, stats, 1), *requests
    )


def test_no_strength_takes_away_what_an_item_gains_from_being_the_users_own(towers, stats):
    held_out = Evaluator(panel(lambda history, _: history[0], 1), stats, ListRule(8, False))
    model = replace(towers, combiner=fitted_combiners(towers, [held_out], "clicks")[0])

    history = ["t0-0", "t3-1", "t3-2"]

    (blended,), (alone,) = (
        planted.recommend(served(own, stats, 1, exclude_seen=False), history) for own in (model, towers)
    )

    assert "t0-0" in {*blended} - {*alone}


def test_one_user_gets_the_batchs_list_after_saving_whatever_the_size_of_a_block(tmp_path, stats, blend, monkeypatch):
    monkeypatch.setattr(members, "DEPTH", 4)
    monkeypatch.setattr(members, "TOWERS_DEPTH", 4)
    requests = [clicks[: user % 7] for user, clicks in enumerate(planted.histories(50, seed=3))]
    retriever = served(blend, stats, exclude_seen=False)
    batch = planted.recommend(retriever, *requests)
    retriever.save(tmp_path / "model")
    loaded = Retriever.load(tmp_path / "model", planted.CPU)

    monkeypatch.setattr(shortlist, "USERS_PER_BLOCK", 7)

    assert [planted.recommend(loaded, request)[0] for request in requests] == batch
    assert planted.recommend(loaded, *requests) == batch
    assert all(len({*items}) == 8 for items in batch)


def test_blocking_or_excluding_an_item_moves_the_others_up_and_no_more(stats, blend):
    history = ["t0-0", "t0-1"]
    (items,) = planted.recommend(served(blend, stats, k=10), history)

    excluded = served(blend, stats).recommend(Request(planted.lists([history]), excluded=planted.lists([items[:2]])))

    assert planted.recommend(served(blend, stats, blocked=items[:2]), history) == [items[2:]]
    assert excluded["items"].to_pylist() == [items[2:]]


@pytest.mark.parametrize("has_baskets", [True, False])
def test_with_their_times_the_items_of_a_basket_count_alike_in_any_order(stats, blend, has_baskets):
    basket, rng = ["t0-0", "t1-1", "t2-2", "t3-3", "t4-4", *planted.ITEMS[50:]], np.random.default_rng(0)
    histories = [["t0-5", *rng.permutation(basket)] for _ in range(6)]
    times = pa.array([[1] + [2] * len(basket)] * 6)

    answer = served(blend, stats, has_baskets=has_baskets).recommend(Request(planted.lists(histories), times=times))

    assert (len({tuple(items) for items in answer["items"].to_pylist()}) == 1) == has_baskets


def test_times_that_all_differ_change_nothing_and_a_row_may_go_without(stats, blend):
    retriever, histories = served(blend, stats, has_baskets=True), [["t0-0", "?", "t1-1"], [], ["t2-2", "t3-3"]]

    answer = retriever.recommend(Request(planted.lists(histories), times=pa.array([[3, 5, 90], [], None])))

    assert answer["items"].to_pylist() == planted.recommend(retriever, *histories)


def test_a_blend_is_carried_into_the_next_days_vocabulary_whole(towers, blend):
    both = replace(blend, click_towers=towers.towers_alone)
    both = replace(both, combiner=unfitted_combiner(both))

    carried = both.carried_to(planted.vocabulary_of(["a0-1", *planted.ITEMS], with_features=True))

    assert carried.combiner is both.combiner
    assert len(carried.click_towers.vocabulary) == 61
    assert planted.share_in_taste(carried) > 0.9
