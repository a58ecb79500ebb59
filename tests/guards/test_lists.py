"""The guard on what is about to be published, and the score of what was."""

import pytest

from evenhand.config.policies import ListChecks
from evenhand.guards.lists import ListFacts, list_checks
from evenhand.pipeline.results import RunReport
from market import sound
from projects import march

PUBLISHED = ListFacts(users=1000, mean_length=50, distinct_items=800, listed_share=1)


@pytest.mark.parametrize(
    ("new", "k", "measured", "failures"),
    [
        (ListFacts(600, 40, 160, 0.85), 50, None, []),
        (ListFacts(599, 50, 800, 1), 50, None, ["list_users"]),
        (ListFacts(1000, 39, 800, 1), 50, None, ["list_length"]),
        (ListFacts(1000, 50, 800, 0.2), 50, None, ["list_listed_share"]),
        (ListFacts(1000, 50, 60, 1), 50, None, ["list_distinct_items"]),
        (ListFacts(1000, 50, 60, 1), 50, 70, []),
        (ListFacts(1000, 5, 60, 1), 5, None, []),
    ],
    ids=["at the limits", "few users", "short", "unlisted", "collapsed", "narrow on the evidence", "a smaller k"],
)
def test_new_lists_are_held_beside_the_published_ones(new, k, measured, failures):
    checks = list_checks(new, PUBLISHED, k, ListChecks(), measured)

    assert [check.name for check in checks if not check.passed] == failures


def test_the_first_lists_must_hold_something():
    assert not any(check.passed for check in list_checks(ListFacts(0, 0, 0, None), None, 50, ListChecks(), None))


def test_lists_for_far_fewer_users_are_not_published_until_they_are_accepted(today, market):
    today.deliver(6, sound(6, users=300))
    today.configure(window_days=1)

    message = today.stop(6)

    assert "are for 300 users, against 600" in message
    assert "evenhand accept --date 2026-03-06" in message
    assert (today.exported("candidates"), today.states()[6]) == (market.published, "failed")
    assert len(today.lists("--date", march(6))) == 300

    today.ok("accept", "--date", march(6), "--reason", "a shorter window")
    assert "train" not in today.run(6).err
    assert len(today.lists()) == 300


def test_a_person_may_promote_collapsed_lists_that_a_run_may_not(today):
    today.deliver(6, sound(6))
    today.configure(gate={"fixed": {"model": "popular"}})

    assert "have collapsed" in today.stop(6)

    (version,) = (model["version"] for model in today.status()["runs"][-1]["models"] if model["name"] == "popular")
    today.ok("promote", version)
    assert today.champion()["recipe"] == "popular"


def test_the_published_lists_are_scored_on_the_next_day_in_mlflow_and_the_report(today):
    lists, fallback = today.lists(), [row["item_id"] for row in today.rows("fallback")]
    today.deliver(6, rows := sound(6, users=660))

    today.run(6)

    pairs = {(user, item) for user, item, _ in rows}
    expected = sum(item in lists.get(user, fallback) for user, item in pairs) / len(pairs)
    version = today.mlflow().get_model_version_by_alias("shop", "champion")
    assert 0 < today.mlflow().get_run(version.run_id).data.metrics["published_hit_rate"] == pytest.approx(expected)
    page = (today.result(6, RunReport).folder / "report.html").read_text()
    assert f"held {expected:.1%} of {len(pairs):,} distinct clicks" in page
