import math

import numpy as np
import pytest

from evenhand.training.data.vocabulary import NONE
from evenhand.training.evaluation import exposure, metrics
from evenhand.training.evaluation.clipping import corrected
from evenhand.training.evaluation.intervals import Ratio, intervals, jackknife_interval, paired_error, paired_interval
from evenhand.training.evaluation.targets import Targets
from evenhand.training.evaluation.tuning import choose_correction, choose_towards_click_rate
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.evidence import LOGGED, TOPS

INVERSE = "inverse_popularity_hit_rate"


def values(ratios):
    return {name: ratio.value for name, ratio in ratios.items() if ratio.possible.any()}


def test_accuracy_equals_hand_arithmetic():
    lists, weights = np.array([[5, 6, 7], [5, 8, NONE]]), {LOGGED: np.ones(4), INVERSE: np.array([0.1, 0.2, 0.3, 0.4])}
    targets = Targets(np.array([0, 0, 0, 1]), np.array([7, 6, 9, NONE]), weights, np.arange(2))

    ranks = targets.ranks(lists)

    assert ranks.tolist() == [3, 2, 0, 0]
    assert values(metrics.accuracy(ranks, targets, 3)) == pytest.approx(
        {
            LOGGED: 2 / 4,
            INVERSE: 0.3,
            **dict.fromkeys(TOPS, 2 / 4),
            "hit_rate": 1 / 2,
            "recall": (2 / 3) / 2,
            "ndcg": (1 / math.log2(3) + 1 / 2) / (1 + 1 / math.log2(3) + 1 / 2) / 2,
            "mrr": (1 / 2) / 2,
        }
    )


def test_snips_sums_over_the_events_of_all_users_and_reports_its_sample_size():
    targets = Targets(np.arange(2), np.arange(2), {"impression_snips": np.array([1 / 0.5, 1 / 0.1])}, np.arange(2))

    found = metrics.reported(targets.hits(np.array([1, 0])), targets)

    assert found["impression_snips"] == pytest.approx(1 / 6)
    assert found["impression_snips_effective_events"] == pytest.approx(1.385, abs=0.001)
    assert (found["impression_snips_low"], found["impression_snips_high"], found["users"]) == (0, 1, 2)


def test_a_users_several_lists_count_as_one_user():
    targets = Targets(np.arange(3), np.arange(3), {INVERSE: np.ones(3)}, np.array([0, 0, 1]))
    ratios = metrics.accuracy(np.array([1, 1, 0]), targets, 1)

    assert (ratios["hit_rate"].earned.tolist(), ratios["hit_rate"].possible.tolist()) == ([2, 0], [2, 1])
    assert metrics.reported(ratios, targets)[f"{INVERSE}_effective_users"] == pytest.approx(9 / 5)


def test_ndcg_among_shown_ranks_each_users_own_items_with_ties_against():
    users, scores = np.array([0, 0, 0, 1, 1, 2]), np.array([1, 3, 2, 5, 5, 1], dtype=np.float32)
    clicked, second = np.array([True, False, True, True, False, False]), 1 / math.log2(3)

    assert metrics.ndcg_among_shown(users, scores, clicked, 2).tolist() == pytest.approx(
        [second / (1 + second), second]
    )


def test_auc_equals_a_count_over_each_users_pairs():
    rng = np.random.default_rng(0)
    users, scores = np.sort(rng.integers(40, size=200)), rng.integers(5, size=200).astype(np.float32)
    clicked = rng.random(200) < 0.4

    expected = []
    for user in range(40):
        liked, passed = (scores[(users == user) & (clicked == side)] for side in (True, False))
        if wins := [(score > other) + (score == other) / 2 for score in liked for other in passed]:
            expected.append(sum(wins) / len(wins))
    assert metrics.auc_by_user(users, scores, clicked).tolist() == pytest.approx(expected)


def test_exposure_counts_eligible_items_that_no_list_has():
    lists = np.array([[3, 2], [3, NONE], [3, NONE]])

    eligible, clicks = np.array([True, True, True, True, False]), np.array([0, 0, 2, 10, 0])
    counts, targets = exposure.list_counts(lists, 5)[eligible], Targets(np.arange(3), np.arange(3), {}, np.arange(3))

    found = exposure.spread(lists, targets.users, eligible)

    assert (found["distinct_items"], found["coverage"], found["gini"]) == (2, 0.5, 0.625)
    assert exposure.average_popularity(lists, targets, clicks).value == pytest.approx(26 / 3)
    assert exposure.lorenz(counts)[::50] == [0, 0, 0, 0.25, 1]
    shares = {name: share for name, share in exposure.histogram(counts, clicks[eligible]).items() if share}
    assert shares == pytest.approx({
        "bucket_2_list_share": 1 / 4, "bucket_4_list_share": 3 / 4, "bucket_2_click_share": 1 / 6,
        "bucket_4_click_share": 5 / 6, "bucket_0_item_share": 1 / 2, "bucket_2_item_share": 1 / 4,
        "bucket_4_item_share": 1 / 4,
    })  # fmt: skip


def test_slices_cut_clicked_items_at_a_tenth_and_four_tenths_and_users_at_five_and_twenty_clicks():
    targets = Targets(np.arange(5), np.array([0, 1, 3, 10, NONE]), {}, np.arange(5))
    clicks, lengths = np.array([*range(10, 0, -1), 0]), np.array([1, 4, 4, 20, 50])

    ratios = metrics.slices(np.array([1, 2, 0, 4, 0]), targets, clicks, lengths)

    rates = {"head": 1, "torso": 0.5, "cold": 0.5, "short_history": 2 / 3, "long_history": 0.5}
    assert values(ratios) == {f"{name}_hit_rate": rate for name, rate in rates.items()}
    found = metrics.reported(ratios, targets)
    assert (found["torso_events"], found["tail_events"], "tail_hit_rate" in found) == (2, 0, False)


def test_the_bootstrap_and_the_jackknife_cover_a_known_rate_nineteen_times_in_twenty():
    hits = 1.0 * (np.random.default_rng(0).random((300, 400)) < 0.3)

    bootstrapped = intervals([Ratio(row, np.ones(400)) for row in hits])
    jackknifed = [jackknife_interval(lambda kept, row=row: row[kept].mean(), np.arange(400)) for row in hits]

    for found in bootstrapped, jackknifed:
        assert np.mean([low <= 0.3 <= high for low, high in found]) == pytest.approx(0.95, abs=0.035)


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
    return {
        name: Ratio(1.0 * (order < 1000 * rate), np.ones(1000)) for name, rate in [(LOGGED, logged), (INVERSE, inverse)]
    }


@pytest.mark.parametrize(
    ("least_logged", "strength"),
    [(0.0, 1), (0.4, 0.5), (0.48, 0.25), (0.9, 0)],
    ids=["no budget", "0.75 is no clear gain on 0.5", "tight budget", "none is within the budget"],
)
def test_the_correction_takes_the_mildest_strength_that_is_as_good_as_the_best_within_the_budget(
    least_logged, strength
):
    rates = {0: (0.52, 0.1), 0.25: (0.5, 0.2), 0.5: (0.45, 0.3), 0.75: (0.41, 0.305), 1: (0.1, 0.4)}
    tried = {
        Correction(tried_strength, None): hits(*pair, seed) for seed, (tried_strength, pair) in enumerate(rates.items())
    }

    assert choose_correction(tried, INVERSE, least_logged).strength == strength


def with_tops(own, top=None):
    return own | dict.fromkeys(TOPS, top or own[LOGGED])


@pytest.mark.parametrize(
    ("baseline", "top", "strength"),
    [(0.3, 0.3, 0.5), (0.47, 0.3, 0.25), (0.3, 0.47, 0.25), (0.51, 0.3, 0)],
    ids=["far ahead", "behind at 0.5", "behind at the top", "never shown to be ahead"],
)
def test_the_correction_spends_no_more_than_the_lead_over_the_baselines(baseline, top, strength):
    rates = {0: (0.54, 0.1), 0.25: (0.53, 0.2), 0.5: (0.45, 0.3)}
    tried = {Correction(own, None): with_tops(hits(*pair, 0)) for own, pair in rates.items()}
    baselines = with_tops(hits(baseline, 0.05, 1), hits(top, 0, 1)[LOGGED])

    assert choose_correction(tried, INVERSE, 0, 2, baselines).strength == strength


@pytest.mark.parametrize(("rival", "strength"), [(0.1, 1), (0.22, 0.5), (0.4, 0), (None, 0.25)])
def test_a_blend_on_impressions_goes_as_near_to_the_click_rate_as_its_lead_allows(rival, strength):
    rates = {0: 0.36, 0.25: 0.35, 0.5: 0.29, 1: 0.2}
    tried = {Correction(own, None): hits(0, rate, seed)[INVERSE] for seed, (own, rate) in enumerate(rates.items())}

    assert choose_towards_click_rate(tried, rival and hits(0, rival, 9)[INVERSE]).strength == strength


def test_a_hit_counts_at_the_top_only_within_its_places():
    targets = Targets(np.arange(4), np.arange(4), {LOGGED: np.ones(4)}, np.arange(4))

    assert values(targets.hits(np.array([10, 11, 21, 0]))) == {
        LOGGED: 0.75,
        "top_10_hit_rate": 0.25,
        "top_20_hit_rate": 0.5,
    }


def test_corrected_snips_counts_a_rarely_shown_item_in_full_and_one_never_shown_not_at_all():
    impressions, clicks = np.array([100.0, 5, 0]), np.array([40.0, 2, 0])  # both shown items are clicked at 0.4
    worth = clicks / np.maximum(impressions, 10)

    def rate(*listed):
        snips = {"impression_snips": Ratio(np.array([worth @ listed]), np.array([worth.sum()]))}
        return corrected(snips, np.array(listed), {"impressions": impressions})["corrected_snips"].value

    assert rate(1, 0, 0) == pytest.approx(0.4 / 0.6)
    assert rate(0, 1, 0) == rate(0, 1, 1) == pytest.approx(rate(1, 0, 0))
    assert rate(0, 0, 1) == 0
