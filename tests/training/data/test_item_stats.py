from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from evenhand.training.data.item_stats import Catalogue, item_stats_after
from evenhand.training.settings.correction import HALF_LIVES


def daily_table(*rows):
    """Of (item, day of March, clicks), all made as the day ends."""
    return pa.Table.from_pylist(
        [
            {"item_id": item, "day": date(2026, 3, day), "clicks": n, "decayed": [float(n)] * len(HALF_LIVES)}
            for item, day, n in rows
        ]
    )


def test_they_decay_earlier_days_and_know_no_later_one():
    item_stats = item_stats_after(
        date(2026, 3, 3), daily_table(("old", 1, 800), ("new", 3, 400), ("later", 4, 9)), None
    )

    assert item_stats.vocabulary.ids.to_pylist() == ["new", "old"]
    assert item_stats.decayed[:, HALF_LIVES.index(24)].tolist() == [400, 200]
    assert item_stats.log_prior(None).argmax() == 1
    assert item_stats.log_prior(24).argmax() == 0
    assert np.exp(item_stats.log_prior(0.25)).sum() == pytest.approx(1)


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

    item_stats = item_stats_after(
        march[3], daily_table(("expired", 1, 1), ("unlisted", 2, 1)), Catalogue(items, [], has_start_dates)
    )

    assert item_stats.vocabulary.ids.filter(item_stats.eligible).to_pylist() == expected
