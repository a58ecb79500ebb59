import numpy as np
import pyarrow.parquet as pq

import plain
from evenhand.pipeline.results import PreferencePairs
from evenhand.pipeline.run import Run
from projects import MARCH, at, march

HEADER = ("user", "item", "time", "outcome")


def stored_pairs(project, day):
    project.run(day, "--data-only")
    users = pq.read_table(Run(project.config, MARCH.date().replace(day=day)).result(PreferencePairs).shards).to_pylist()
    return [{"user": user["user_id"], "items": user["items"], **pair} for user in users for pair in user["pairs"]]


def test_each_click_is_paired_with_what_was_passed_over_in_its_visit(project):
    rng = np.random.default_rng(0)
    seconds = int(MARCH.timestamp()) + rng.choice(4 * 86_400, 1500, replace=False)
    rows = [
        (f"u{int(12 * rng.random() ** 3)}", f"i{rng.integers(90)}", int(second), rng.random() < 0.2)
        for second in seconds
    ]
    project.write("logs/a.csv", [*rows, ("NA", "i1", at(1), True), ("NA", "i2", at(1), False)], HEADER)
    project.configure({"outcome": {"column": "outcome", "positive": [1]}}, models=["ranknet"])

    pairs = stored_pairs(project, 3)

    found = [
        (pair["user"], pair["preferred"], pair["other"], pair["since"] // 10**6, pair["time"] // 10**6)
        for pair in pairs
    ]
    assert sorted(found) == plain.impression_pairs([row for row in rows if row[2] < MARCH.timestamp() + 3 * 86_400])
    assert {(pair["preferred_label"], pair["other_label"]) for pair in pairs} == {(True, False)}


def test_a_rating_is_paired_with_the_five_before_it_that_differ(project):
    grades = {"a": 5, "b": 4, "c": 4.0, "d": "", "e": 1, "f": 4, "g": 4, "h": 2}
    project.write("logs/a.csv", [("u", item, at(1, hour), grades[item]) for hour, item in enumerate(grades)], HEADER)
    project.configure({"outcome": {"column": "outcome", "at_least": 4}}, models=["mp2"])

    pairs = {pair["preferred"] + pair["other"]: pair for pair in stored_pairs(project, 1)}

    assert pairs.keys() == {"ab", "ac", "ae", "af", "ag", "be", "ce", "fe", "ge", "bh", "ch", "he", "fh", "gh"}
    labels = [(pairs[key]["preferred_label"], pairs[key]["other_label"]) for key in ("ab", "be", "he")]
    assert labels == [(True, True), (True, False), (False, False)]
    assert pairs["he"]["time"] - pairs["he"]["since"] == 3 * 3600 * 10**6
    assert pairs["he"]["items"] == list("abcfg")


def test_a_log_that_yields_no_pair_is_refused_before_training_and_other_recipes_do_without(project):
    project.write("logs/a.csv", [("u", "a", at(1), 1), ("u", "a", at(1, 3), 0), ("v", "b", at(1), 0)], HEADER)
    project.configure({"outcome": {"column": "outcome", "positive": [1]}}, models=["bpr"])

    assert "No user has a click and an unclicked impression" in project.error(1, "run", "--date", march(1))
    assert not list(project.config.storage.root.rglob("train*"))
    assert (
        "no listed model needs `pairs`"
        in project.configure(models=["auto"]).ok("step", "pairs", "--date", march(1)).err
    )
