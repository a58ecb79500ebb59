from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from evenhand.training.data.turnover import turnover

SCHEMA = pa.schema({"day": pa.date32(), "item_id": pa.string(), "clicks": pa.int64()})


def daily(*days):
    rows = [
        {"day": date(2026, 3, day), "item_id": str(item), "clicks": int(clicks)}
        for day, counts in enumerate(days, 1)
        for item, clicks in counts.items()
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def test_it_is_the_share_of_clicks_that_went_to_something_new():
    assert turnover(daily({"a": 10_000}, {"a": 30_000}, {"a": 6000, "b": 4000})) == pytest.approx(0.4, abs=0.001)


def test_a_long_tail_and_a_busy_day_are_no_turnover():
    rng, rates = np.random.default_rng(0), 500 / np.arange(1, 20_000)
    days = [{item: n for item, n in enumerate(rng.poisson(volume * rates)) if n} for volume in (1, 1, 3)]

    assert turnover(daily(*days)) < 0.03


@pytest.mark.parametrize("days", [[], [{"a": 99}], [{"a": 0}, {"b": 99}], [{"a": 99}, {"b": 0}]])
def test_without_clicks_on_two_days_there_is_none(days):
    assert turnover(daily(*days)) == 0
