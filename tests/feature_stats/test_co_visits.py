from collections import defaultdict

import numpy as np
import pytest

from evenhand.feature_stats.co_visits import NEIGHBOURS, co_visits

SCHEMA = "items array<string>, times array<long>, counted array<boolean>"


def counted(spark, users, holdout_start):
    rows = co_visits(spark.createDataFrame(users, SCHEMA), 120_000, holdout_start).collect()
    return {
        period: {(row.item_id, other.item_id): (other.near, other.far) for row in rows for other in row[period]}
        for period in ("before_holdout", "whole")
    }


def by_hand(users, until):
    weights = defaultdict(lambda: np.zeros(2))
    for user in users:
        items = [item for item, time, is_counted in zip(*user, strict=True) if is_counted and time < until]
        for place, first in enumerate(items):
            for gap, second in enumerate(items[place + 1 : place + 11]):
                forwards = np.array([0.5**gap * (gap < 3), 0.8**gap])
                weights[first, second] += forwards
                weights[second, first] += forwards * [0.3, 0.7]
    return weights


def test_the_counts_are_those_of_plain_python_and_the_holdouts_clicks_stay_out_of_the_earlier_ones(spark):
    rng = np.random.default_rng(0)
    users = [
        (
            rng.choice(list("abcdefghijklmnop"), n).tolist(),
            sorted(rng.integers(100, size=n).tolist()),
            (rng.random(n) < 0.9).tolist(),
        )
        for n in rng.integers(30, size=25)
    ]

    found = counted(spark, users, 70)

    for period, until in ("before_holdout", 70), ("whole", 100):
        expected = by_hand(users, until)
        assert found[period].keys() == expected.keys()
        assert all(found[period][pair] == pytest.approx(weights, rel=0.01) for pair, weights in expected.items())


def test_an_item_keeps_its_heaviest_neighbours_of_each_period(spark):
    earlier = [(["hub", f"old{n}"], [0, 0], [True] * 2) for n in range(80) for _ in range(1 + (n < 5))]
    later = [(["hub", f"new{n}"], [9, 9], [True] * 2) for n in range(80) for _ in range(3)]

    found = counted(spark, earlier + later, 5)

    before, whole = ({other for item, other in found[period] if item == "hub"} for period in found)
    assert len(before) == len(whole) == NEIGHBOURS
    assert {f"old{n}" for n in range(5)} <= before <= {f"old{n}" for n in range(80)}
    assert all(other.startswith("new") for other in whole)


def test_a_huge_basket_gives_a_bounded_number_of_pairs_for_each_click(spark):
    size = 5000

    found = counted(spark, [(list(map(str, range(size))), [0] * size, [True] * size)], 1)

    assert 19 * size < len(found["whole"]) <= 20 * size
