"""Popularity cannot be bought by one account or by anonymous rows."""

import pyarrow.parquet as pq
import pytest

from evenhand.pipeline.results import Popularity, Sequences
from market import ITEMS, sound
from projects import at

OBSCURE = ITEMS[39]


@pytest.mark.parametrize(("user", "rows"), [("robot", 1900), ("", 2100)])
def test_a_flood_of_clicks_does_not_crown_an_obscure_item(today, user, rows):
    flood = [(user, OBSCURE, at(6, 24 * n / rows)) for n in range(rows)]
    today.deliver(6, [row for row in sound(6) if row[1] != OBSCURE] + flood)

    today.run(6)

    assert OBSCURE not in [row["item_id"] for row in today.rows("fallback")]
    assert sum(OBSCURE in items for items in today.lists().values()) < 0.03 * 600
    popularity = {row["item_id"]: row for row in today.rows("popularity")}
    assert int(popularity[OBSCURE]["clicks"]) > rows
    assert float(popularity[OBSCURE]["propensity"]) < 1 / len(ITEMS)
    counted = pq.read_table(today.result(6, Sequences).shards).to_pandas().set_index("user_id")["counted"]
    assert not user or sum(counted[user]) == 3


def test_a_flood_of_unclicked_impressions_is_bounded_too(project):
    flood = [(user, "x", at(1, n / 100), 0) for user in ("robot", "") for n in range(500)]
    project.write("logs/a.csv", [("u1", "x", at(1), 1), *flood], ("user", "item", "time", "clicked"))

    project.configure({"outcome": {"column": "clicked", "positive": [1]}}).steps(1, "ingest", "validate", "popularity")

    (row,) = pq.read_table(project.result(1, Popularity).daily).to_pylist()
    assert (row["impressions"], row["logged_impressions"]) == (1 + 30 + 20, 1001)
