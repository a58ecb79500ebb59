"""Which evidence, days and users a run is judged on."""

from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

from evenhand.pipeline.results import Sequences
from evenhand.pipeline.run import Run
from projects import MARCH, Project, at

HEADER = ("user", "item", "time", "clicked", "random")
SHOWN = {"outcome": {"column": "clicked", "positive": [1]}, "random": "random"}


def shown_log(random_a_day):
    """Eight days on which each of 600 users clicks one item and passes over another."""
    rng = np.random.default_rng(0)
    return [
        (f"u{user}", f"i{item}", at(day, 12 + clicked), clicked, int((user + 300 * day) % 600 < random_a_day))
        for day in range(1, 9)
        for user in range(600)
        for clicked, item in enumerate(rng.choice(70, 2, replace=False))
    ]


def sequenced(project, day):
    project.steps(day, "ingest", "validate", "sequences")
    run = Run(project.config, MARCH.date().replace(day=day))
    return run.result(Sequences), pq.read_table(run.result(Sequences).panel).to_pylist()


@pytest.fixture(scope="module")
def shown(tmp_path_factory, spark):
    project = Project(tmp_path_factory.mktemp("shown"))
    project.write("logs/a.csv", shown_log(random_a_day=280), HEADER)
    return project.configure(SHOWN)


def test_the_holdout_grows_for_better_evidence_as_far_as_a_quarter_of_the_days(shown):
    (grown, panel), (too_short, _) = sequenced(shown, 8), sequenced(shown, 7)

    assert (grown.evidence, grown.holdout_from.day, grown.is_sufficient) == ("random", 7, True)
    assert len(panel) == 560
    assert grown.effective_users == min(Counter(row["judges"] for row in panel).values())
    assert (too_short.evidence, too_short.holdout_from.day, too_short.is_sufficient) == ("impressions", 7, True)


def test_each_target_has_its_weight_under_each_kind_of_evidence(shown):
    today = [row for row in shown_log(280) if row[2] >= at(6, 0) and row[2] < at(7, 0)]
    clicks, impressions = Counter(row[1] for row in today if row[3]), Counter(row[1] for row in today)

    facts, panel = sequenced(shown.copied_to(shown.folder.with_name("named")).configure(evidence="clicks"), 6)

    assert (facts.evidence, facts.click_by_click, facts.share_with_history) == ("clicks", False, 1)
    found = {row["user_id"]: [*row["targets"], *row["clicks"], *row["impressions"], *row["random"]] for row in panel}
    assert found == {
        user: [item, 1 / max(3, clicks[item]), 1 / max(10, impressions[item]), random]
        for user, item, _, clicked, random in today
        if clicked
    }
    assert all(len(row["history"]) == 5 for row in panel)


def test_a_log_whose_every_row_was_clicked_has_no_evidence_of_impressions(project):
    project.write("logs/a.csv", [row for row in shown_log(0) if row[3]], HEADER)

    facts, _ = sequenced(project.configure(SHOWN), 3)

    assert (facts.evidence, facts.is_sufficient) == ("clicks", True)


def test_where_few_visitors_return_each_click_is_evaluated_from_the_clicks_before_it(project):
    sessions = [(f"s{day}-{n}", f"i{n + turn}", at(day, turn)) for day in (1, 2) for n in range(5) for turn in range(3)]
    project.write("logs/a.csv", [*sessions, ("s1-0", "back", at(2))])

    facts, panel = sequenced(project, 2)
    _, by_day = sequenced(project.configure(judge="next-day"), 2)

    assert (facts.click_by_click, facts.share_with_history) == (True, 1 / 16)
    lists = [(row["user_id"], row["history"], row["targets"]) for row in panel]
    assert len(lists) == 11
    assert lists[:3] == [
        ("s1-0", ["i0", "i1", "i2"], ["back"]),
        ("s2-0", ["i0"], ["i1"]),
        ("s2-0", ["i0", "i1"], ["i2"]),
    ]
    assert [row["user_id"] for row in by_day] == ["s1-0"]


def test_visits_hold_what_was_shown_in_its_logged_place_without_what_was_clicked_that_day(project):
    rows = [
        ("u", "a", at(1, 1), 0, 7),
        ("u", "b", at(1, 2), 0, ""),
        ("u", "a", at(1, 3), 1, 2),
        ("u", "a", at(2), 0, 1),
    ]
    rows += [("u", "c", at(2, 12.01), 0, 5), ("u", "d", at(2, 12.02), 0, 6), ("u", "c", at(2, 12.1), 1, "")]
    project.write("logs/a.csv", rows, (*HEADER[:4], "slot"))
    sequenced(project.configure({"outcome": SHOWN["outcome"], "position": "slot"}), 2)

    (user,) = pq.read_table(Run(project.config, MARCH.date().replace(day=2)).result(Sequences).visits).to_pylist()

    visits = [[(row["item"], row["place"], row["clicked"]) for row in visit["shown"]] for visit in user["visits"]]
    assert visits == [[("b", 0, False), ("a", 2, True)], [("a", 1, False), ("c", 5, True), ("d", 6, False)]]
