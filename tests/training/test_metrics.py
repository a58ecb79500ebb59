import math

import numpy as np
import pytest

from evenhand.training import metrics
from evenhand.training.dial import choose_dial
from evenhand.training.metrics import Hits, Targets
from evenhand.training.ratios import Ratio, paired_error, paired_interval
from evenhand.training.settings import Dial
from evenhand.training.vocabulary import NONE


def test_accuracy_equals_hand_arithmetic():
    lists = np.array([[5, 6, 7], [5, 8, NONE]])
    targets = Targets(np.array([0, 0, 0, 1]), np.array([7, 5, 9, NONE]), np.array([0.1, 0.2, 0.3, 0.4]))

    ranks = targets.ranks(lists)

    assert ranks.tolist() == [3, 1, 0, 0]
    assert metrics.accuracy(ranks, targets, 3) == pytest.approx(
        {
            "logged_hit_rate": 2 / 4,
            "inverse_popularity_hit_rate": 0.3,
            "hit_rate": 1 / 2,
            "recall": (2 / 3) / 2,
            "ndcg": (1 + 1 / 2) / (1 + 1 / math.log2(3) + 1 / 2) / 2,
            "users": 2,
            "events": 4,
            "effective_users": 1 / (0.6**2 + 0.4**2),
        }
    )


def test_auc_equals_a_count_over_each_users_pairs():
    rng = np.random.default_rng(0)
    users, scores = np.sort(rng.integers(40, size=200)), rng.integers(5, size=200).astype(np.float32)
    clicked = rng.random(200) < 0.4

    expected = []
    for user in range(40):
        liked, passed = (scores[(users == user) & (clicked == side)] for side in (True, False))
        if wins := [(one > other) + (one == other) / 2 for one in liked for other in passed]:
            expected.append(sum(wins) / len(wins))
    assert metrics.auc_by_user(users, scores, clicked).tolist() == pytest.approx(expected)


def test_exposure_counts_eligible_items_that_no_list_has():
    lists = np.array([[3, 2], [3, NONE], [3, NONE]])

    found = metrics.exposure(lists, np.array([True, True, True, True, False]), np.array([0, 0, 2, 10, 0]))

    assert found == pytest.approx({"distinct_items": 2, "coverage": 0.5, "gini": 0.625, "average_popularity": 26 / 3})


def test_slices_cut_clicked_items_at_a_tenth_and_four_tenths():
    clicks = np.array([*range(10, 0, -1), 0])
    items = np.array([0, 1, 3, 10, NONE])
    targets = Targets(np.arange(5), items, np.ones(5))

    found = metrics.slices(np.array([1, 2, 0, 4, 0]), targets, clicks)

    assert found == {
        "head_events": 1, "head_hit_rate": 1, "torso_events": 2, "torso_hit_rate": 0.5,
        "tail_events": 0, "cold_events": 2, "cold_hit_rate": 0.5,
    }  # fmt: skip


def test_the_paired_interval_is_zero_for_equals_and_as_wide_as_the_standard_error_says():
    rng = np.random.default_rng(0)
    a, b = (Ratio(1.0 * (rng.random(2000) < chance), np.ones(2000)) for chance in (0.5, 0.4))

    low, high = paired_interval(a, b)

    assert paired_interval(a, a) == (0, 0)
    assert low < a.value - b.value < high
    assert paired_error(a, b) == pytest.approx(math.sqrt((0.25 + 0.24) / 2000), rel=0.05)
    assert high - low == pytest.approx(2 * 1.96 * paired_error(a, b), rel=0.1)


def hits(logged, inverse, seed):
    """Of 1,000 users, with exactly these rates."""
    order = np.random.default_rng(seed).permutation(1000)
    return Hits(*(Ratio(1.0 * (order < 1000 * rate), np.ones(1000)) for rate in (logged, inverse)))


@pytest.mark.parametrize(
    ("least_logged", "strength"),
    [(0.0, 1), (0.4, 0.5), (0.48, 0.25), (0.9, 0)],
    ids=["no budget", "0.75 is no clear gain on 0.5", "tight budget", "none is within the budget"],
)
def test_the_dial_takes_the_mildest_strength_that_is_as_good_as_the_best_within_the_budget(least_logged, strength):
    rates = {0: (0.52, 0.1), 0.25: (0.5, 0.2), 0.5: (0.45, 0.3), 0.75: (0.41, 0.305), 1: (0.1, 0.4)}
    tried = {Dial(one, None): hits(*pair, seed) for seed, (one, pair) in enumerate(rates.items())}

    assert choose_dial(tried, least_logged).strength == strength
