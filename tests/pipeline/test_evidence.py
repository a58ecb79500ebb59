"""Whole runs on each kind of log."""

import numpy as np
import pytest

from projects import SMALL, Project, at, march, taste_log

ANY_PARTS = {key: value for key, value in SMALL.items() if key != "negatives"}
NEW = [f"t{taste}-new" for taste in range(6)]


def promoted_log(days, users=700):
    """Items 0 to 4 of each taste are shown ten times as often as the others, and clicked half as often when shown."""
    rng, rows = np.random.default_rng(0), []
    chances = np.tile(np.where(np.arange(20) < 5, 10.0, 1), 6)
    for day in days:
        for user in range(users):
            for turn, item in enumerate(rng.choice(120, 14, replace=False, p=chances / chances.sum())):
                rate = (0.9 if item // 20 == user % 6 else 0.04) * (0.5 if item % 20 < 5 else 1)
                rows.append((f"u{user}", f"t{item // 20}-{item % 20}", at(day, 10 + turn), int(rng.random() < rate)))
    return rows


@pytest.fixture(scope="module")
def shown(tmp_path_factory, spark):
    project = Project(tmp_path_factory.mktemp("shown"))
    project.write("logs/a.csv", promoted_log(range(1, 9)), ("user", "item", "time", "clicked"))
    project.configure(
        {"outcome": {"column": "clicked", "positive": [1]}},
        models=[{"recipe": "auto", **ANY_PARTS}, {"recipe": "sampled-softmax", **SMALL}],
        candidates={"k": 5, "exclude_seen": False},
    )
    project.output = " ".join(project.run(8).out.split())
    return project


def share_promoted(lists):
    return np.mean([int(item.split("-")[1]) < 5 for items in lists.values() for item in items])


def test_impressions_lead_to_the_items_that_are_liked_and_not_to_those_that_were_pushed(shown):
    (run,) = shown.status()["runs"]
    auto = run["models"][0]

    assert (run["evidence"], auto["verdict"]) == ("impressions", "accepted")
    assert "click rate that it learned from impressions" in shown.output
    assert share_promoted(shown.lists()) < 0.2 < 0.8 < share_promoted(shown.lists("--model", "sampled-softmax"))
    assert auto["metrics"]["impression_snips_low"] > run["models"][1]["metrics"]["impression_snips_high"]
    assert auto["metrics"]["impression_snips_effective_users"] >= 200


def test_a_session_log_is_evaluated_click_by_click(project):
    project.write(
        "logs/a.csv", [(f"{time[:10]}-{user}", item, time) for user, item, time in taste_log([1, 2, 3], users=900)]
    )

    outcome = project.run(3)

    (run,) = project.status()["runs"]
    auto, popular, *_ = (model["metrics"] for model in run["models"])
    assert run["evidence"] == "clicks"
    assert "predicted from the clicks before it" in " ".join(outcome.out.split())
    assert auto["inverse_popularity_hit_rate"] > 2 * popular["inverse_popularity_hit_rate"]


def test_an_item_that_is_listed_but_never_clicked_reaches_the_users_who_would_like_it(project):
    project.write("logs/a.csv", taste_log(range(1, 5), users=600))
    items = [(f"t{taste}-{n}", taste, "2026-01-01") for taste in range(6) for n in range(40)]
    items += [(item, item[1], march(4)) for item in NEW] + [("t0-coming", 0, march(5))]
    project.write("items.csv", items, ("id", "taste", "listed"))
    catalogue = {"path": "items.csv", "id": "id", "features": ["taste"], "available_from": "listed"}

    project.configure(items=catalogue, candidates={"k": 20}).run(4)

    lists = project.lists()
    reached = [(int(user[1:]) % 6, int(item[1])) for user, items in lists.items() for item in items if item in NEW]
    assert sum(taste == own for taste, own in reached) > max(0.95 * len(reached), 0.3 * 600)
    assert not any("t0-coming" in items for items in lists.values())


def test_random_clicks_judge_a_log_without_impressions_and_auto_learns_from_the_clicks(project):
    project.write("logs/a.csv", [(*row, 1) for row in taste_log([1, 2], users=600)], ("user", "item", "time", "random"))

    project.configure({"random": "random"}, models=[{"recipe": "auto", **ANY_PARTS}]).run(2)

    (run,) = project.status()["runs"]
    assert (run["evidence"], run["models"][0]["verdict"]) == ("random", "accepted")


def test_with_no_known_click_before_the_holdout_there_is_no_evidence(project):
    project.write("logs/a.csv", [("NA", "t0-0", at(1)), *taste_log([2], users=900)])

    assert "too little evidence" in " ".join(project.run(2).out.split())
