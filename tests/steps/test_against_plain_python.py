"""The data steps' exports on seeded random logs."""

import random
from collections import defaultdict
from datetime import datetime
from itertools import combinations
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq
import pytest

import plain
from evenhand.pipeline.results import Popularity
from evenhand.pipeline.run import Run
from evenhand.training.settings.correction import HALF_LIVES
from projects import Project, march

HEADER = ("user", "item", "time", "step", "clicked")
ZONE = ZoneInfo("America/New_York")  # where March 8 has 23 hours
DATA = ("events", "sequences", "popularity", "mutual-information")


def midnight(day):
    return int(datetime(2026, 3, day, tzinfo=ZONE).timestamp())


def day_of(second):
    return datetime.fromtimestamp(second, ZONE).day


def random_events(rng):
    """Over March 3 to 12, with tied times, anonymous rows, and rows on the very edges of days."""
    seconds = [rng.randrange(midnight(3), midnight(13)) for _ in range(60)]
    seconds += [midnight(day) + edge for day in range(4, 13) for edge in (-1, 0)]
    return [
        (
            rng.choice(["", *(f"u{user}" for user in range(25))]),
            f"{int(40 * rng.random() ** 2):03d}",
            rng.choice(seconds),
            step,
            int(rng.random() < 0.6),
        )
        for step in rng.sample(range(2000), 1500)
    ]


def random_items(rng):
    shelves = [rng.randrange(5) for _ in range(60)]
    return [f"{item:03d}" for item in range(60)], {
        "shelf": [{f"s{shelf}"} if rng.random() < 0.9 else set() for shelf in shelves],
        "tags": [{f"t{shelf + rng.randrange(3)}" for _ in range(rng.randrange(4))} for shelf in shelves],
        "price": [rng.choice([None, 10 * shelf, 10 * shelf + rng.random()]) for shelf in shelves],
    }


def set_up(project, ids, features):
    columns = zip(ids, *features.values(), strict=True)
    project.write(
        "items.csv",
        [(item, "".join(shelf), "|".join(tags), price) for item, shelf, tags, price in columns],
        ("id", *features),
    )
    return project.configure(
        {"order": "step", "outcome": {"column": "clicked", "positive": [1]}},
        timezone=ZONE.key,
        window_days=5,
        items={
            "path": "items.csv",
            "id": "id",
            "features": ["shelf", {"name": "tags", "split": "|"}, {"name": "price", "kind": "number"}],
        },
    )


@pytest.fixture(scope="module", params=[1, 2])
def world(request, tmp_path_factory, spark):
    rng = random.Random(request.param)
    events, items = random_events(rng), random_items(rng)
    project = set_up(Project(tmp_path_factory.mktemp("world")), *items)
    project.write("logs/a.csv", events[:900], HEADER)
    project.write("logs/b.csv", events[700:], HEADER)
    project.run(10, "--data-only")
    return project, events, [event for event in events if midnight(6) <= event[2] < midnight(11)], items


def test_sequences(world):
    project, _, window, _ = world
    found = defaultdict(list)
    for row in project.rows("sequences"):
        found[row["user_id"]].append((row["item_id"], datetime.fromisoformat(row["time"]).timestamp()))
        assert int(row["position"]) == len(found[row["user_id"]])

    assert found == plain.sequences(window)


def test_popularity(world):
    project, _, window, _ = world

    found = {
        row["item_id"]: (int(row["clicks"]), int(row["impressions"]), float(row["propensity"]))
        for row in project.rows("popularity")
    }

    assert found == plain.popularity(window, day_of)


def test_decayed_clicks(world):
    project, _, window, _ = world
    run = Run(project.config, datetime(2026, 3, 10, tzinfo=ZONE).date())
    counted = plain.counted_clicks(window, day_of)

    for row in pq.read_table(run.result(Popularity).daily).to_pylist():
        start, end = midnight(row["day"].day), midnight(row["day"].day + 1)
        ages = [
            (end - second) / 3600
            for _, item, second, _, clicked in window
            if clicked and item == row["item_id"] and start <= second < end
        ]
        assert row["clicks"] == counted[row["item_id"], row["day"].day]
        assert any(
            row["decayed"]
            == pytest.approx([sum(0.5 ** (age / hours) for age in some) for hours in HALF_LIVES], abs=1e-5)
            for some in combinations(ages, row["clicks"])
        )


def test_mutual_information(world):
    project, _, _, (ids, features) = world
    features = features | {"price": plain.deciles(features["price"])}

    found = {
        (row["feature_a"], row["feature_b"]): (float(row["mi"]), float(row["adjusted_mi"]))
        for row in project.rows("mutual-information")
    }

    assert len(found) == 6
    for a, b in combinations(features, 2):
        expected = (
            plain.mutual_information(features[a], features[b]),
            plain.adjusted_mutual_information(ids, features[a], features[b]),
        )
        assert found[a, b] == found[b, a] == pytest.approx(expected, abs=1e-9)


def test_the_day_that_loses_an_hour_loses_no_event(world):
    project, events, _, _ = world

    assert len(project.events(8)) == sum(midnight(8) <= event[2] < midnight(9) for event in events) > 0


def test_later_days_and_other_files_change_no_output(world, project):
    whole, events, _, items = world
    earlier = sorted(event for event in events if event[2] < midnight(11))
    set_up(project, *items).write("logs/all.csv", [event[::-1] for event in earlier], HEADER[::-1])

    project.run(10, "--data-only")

    expected = [whole.exported(what, "--date", march(10)) for what in DATA]
    assert [project.exported(what, "--date", march(10)) for what in DATA] == expected
    project.write("logs/all.csv", events, HEADER)
    assert "is up to date" in project.run(10, "--data-only").err
    assert [project.exported(what, "--date", march(10)) for what in DATA] == expected
