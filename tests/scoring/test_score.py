import json
from collections import Counter

import pytest

from evenhand.config.log import Events
from evenhand.errors import UsageError
from evenhand.scoring.given_lists import read_lists
from projects import march

HEADER = "user_id", "item_id", "rank"
EVENTS = Events(path="logs", user="visitor", item="sku", time="time")


def scored(project, *words):
    return json.loads(project.ok("score", "--lists", project.folder / "lists.csv", *words, "--json").out)


def test_lists_are_scored_as_by_hand_beside_the_baselines_and_what_was_published(live):
    known = {user for day in (3, 4) for user, _, _ in live.events(day)}
    clicks = {(user, item) for day in (5, 6) for user, item, _ in live.events(day) if user in known}
    lists = {f"u{user}": [f"t{user % 6}-{n}" for n in range(9)] + ["never-clicked"] for user in range(30)}
    live.write("lists.csv", [(user, item, rank) for user in lists for rank, item in enumerate(lists[user])], HEADER)

    found = scored(live, "--from", march(5), "--to", march(6))

    def rates(offered):
        counts = Counter(item for _, item in clicks)
        weights = {click: 1 / max(3, counts[click[1]]) for click in clicks}
        hits = [(user, item) for user, item in clicks if item in offered.get(user, ())]
        return pytest.approx([len(hits) / len(clicks), sum(map(weights.get, hits)) / sum(weights.values())])

    everyone, ours = found["returning_users"], f"evenhand, version {live.champion()['version']}"
    figures = {
        name: [own["logged_hit_rate"], own["inverse_popularity_hit_rate"]] for name, own in everyone["lists"].items()
    }
    assert (found["k"], everyone["events"], everyone["users"]) == (10, len(clicks), 40)
    assert list(figures) == ["yours", ours, "popular", "co-visits", "repeats"]
    assert (figures["yours"], figures[ours]) == (rates(lists), rates(live.lists()))
    assert everyone["lists"]["popular"]["lead_high"] < 0
    assert found["users_with_a_list"]["users"] == 30
    assert found["users_with_a_list"]["lists"]["yours"]["logged_hit_rate"] > figures["yours"][0]


def test_it_needs_no_run_and_no_baseline_sees_the_days_that_it_is_scored_on(project):
    users = [f"u{n}" for n in range(20)]
    clicks = [
        (user, item, f"{march(day)}T0{hour}:00") for user in users for day, hour, item in [(1, 1, "a"), (2, 1, "new")]
    ]
    project.write("logs/a.csv", [*clicks, ("other", "b", f"{march(1)}T01:00")])
    project.write("lists.csv", [(user, item, rank) for user in users for rank, item in [(1, "b"), (2, "new")]], HEADER)
    command = "score", "--lists", project.folder / "lists.csv", "--from"

    whole = scored(project, "--from", march(2))

    assert [own["logged_hit_rate"] for own in whole["returning_users"]["lists"].values()] == [1, 0, 0, 0]
    assert whole["users_with_a_list"] is None
    assert "yours 0.0000" in " ".join(project.ok(*command, march(2), "--k", 1).out.split())
    assert "no click by a known user in the 28 days before" in project.error(1, *command, march(1))
    assert "no click by a known user from 2026-03-09" in project.error(1, *command, march(9))
    assert "is before --from" in project.error(2, *command, march(2), "--to", march(1))
    project.write("lists.csv", [("0", "b", 1)], HEADER)
    assert "Its users are like '0', and the log's like 'u0'" in project.error(2, *command, march(2))


@pytest.mark.parametrize(
    "text",
    [
        "user_id,item_id,rank\n7,007,2\n,,\n7,b,1\n7,c,10\n",
        "\ufeffVisitor;SKU;Rank;note\r\n7.0; b ;0;x\r\n7.0;007;1.0;\r\n7.0;c;2;\r\n7.0;b;3;\r\n",
        "user_id,item_id,score\n7,c,-1\n7,007,1e-3\n7,b,0.5\n",
    ],
)
def test_a_file_may_have_the_logs_column_names_any_ranks_or_scores(tmp_path, text):
    (file := tmp_path / "lists.csv").write_text(text, encoding="utf-8")

    assert read_lists(file, EVENTS).to_pylist() == [{"user_id": "7", "items": ["b", "007", "c"]}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_id,item_id\nu,a\n", "no column `rank` or `score`"),
        ("user_id,item_id,rank\n", "no row below its header"),
        ("user_id,item_id,rank\nu,a,first\n", "'first' where the user 'u' needs a number"),
        ("user_id,item_id,rank\nu,,1\n", "without both ids"),
        ("user_id,item_id,rank\nu,a,1\nu,b,1\n", "several items at rank 1"),
        ("user_id,item_id,rank\nu,a,1\nu,b,2,3,4\n", "not a row of its columns"),
    ],
)
def test_a_file_that_is_not_lists_is_refused_with_the_cause(tmp_path, text, message):
    (file := tmp_path / "lists.csv").write_text(text, encoding="utf-8")

    with pytest.raises(UsageError, match=message):
        read_lists(file, EVENTS)
