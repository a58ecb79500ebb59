"""Days whose data must not be published, and real changes that must."""

import json
from datetime import date

import pytest

from evenhand.pipeline.results import Validation
from evenhand.pipeline.run import Run
from market import ITEMS, sound
from projects import at, march


def without_zeros(rows):
    return [(user, item.lstrip("0") or "0", time) for user, item, time in rows]


def test_item_ids_that_lose_their_zeros_stop_the_run_and_the_next_day_is_clean_with_no_further_step(today, market):
    today.deliver(6, without_zeros(sound(6)))

    message = today.stop(6)

    assert "The item ids of 2026-03-06 look changed: 0% of its clicks" in message
    assert "where 100% is usual" in message
    assert "evenhand ingest --replace" in message
    assert "evenhand accept --date 2026-03-06" in message
    assert today.exported("candidates") == market.published
    (failure,) = Run(today.config, date(2026, 3, 6)).failures()
    assert failure.is_lasting  # which is what keeps Airflow from a retry
    results = json.loads((today.config.storage.path(failure.folder) / "suites/day.results.json").read_text())
    failed = {entry["expectation_config"]["kwargs"]["column"] for entry in results["results"] if not entry["success"]}
    assert failed == {"known_items_share", "listed_share"}

    today.deliver(7, sound(7))
    today.run(7)

    assert today.champion()["date"] == march(7)
    assert {row["item_id"] for what in ("candidates", "popularity") for row in today.rows(what)} <= set(ITEMS)
    assert today.result(7, Validation).quarantined == [date(2026, 3, 6)]


def test_a_broken_day_that_had_no_run_is_left_out_too_until_its_file_is_corrected(today):
    file = today.deliver(6, without_zeros(sound(6)))
    today.deliver(7, sound(7))
    today.check(7)
    assert today.result(7, Validation).quarantined == [date(2026, 3, 6)]

    today.deliver(6, sound(6))
    today.ok("ingest", "--replace", file)
    today.check(7)

    assert today.result(7, Validation).quarantined == []


def test_a_catalogue_cut_to_a_tenth_stops_the_run_and_a_real_clear_out_is_accepted(today, market, monkeypatch):
    today.deliver(6, sound(6))
    today.list_items(ITEMS[::10])

    assert "24 items are available on 2026-03-06, and 240 were" in today.stop(6)
    assert today.exported("candidates") == market.published

    monkeypatch.setenv("EVENHAND_ACTOR", "on call")
    today.ok("accept", "--date", march(6), "--reason", "a clear-out")
    today.run(6)

    assert today.champion()["date"] == march(6)
    (accepted,) = (row for row in today.history() if row["action"] == "accept")
    assert accepted["by"] == "on call"
    assert "a clear-out" in accepted["reason"]
    today.deliver(7, sound(7))
    today.check(7)  # the small catalogue is now the usual one


def test_user_ids_that_are_hashed_anew_stop_the_run_and_are_the_usual_ones_once_accepted(today):
    for day in 6, 7:
        today.deliver(day, [(f"hash-{user}", item, time) for user, item, time in sound(day)])

    assert "0 of the users of its clicks were seen on an earlier day, and about 600 usually return" in today.stop(6)
    assert "Every day since 2026-03-06 has failed" in today.stop(7)

    today.ok("accept", "--date", march(6), "--reason", "a new salt")
    today.check(7)
    assert today.result(7, Validation).quarantined == []


def test_a_second_export_that_ends_early_is_stopped_like_the_first(today):
    for day in 6, 7:
        today.deliver(day, [row for row in sound(day) if row[2] < at(day, 8)])

    for day in 6, 7:
        assert "no event in its last 16." in today.stop(day)


@pytest.mark.parametrize(("column", "word"), [(0, "user"), (1, "item")])
def test_a_placeholder_for_most_ids_stops_the_run(today, column, word):
    rows = [[*row] for row in sound(6, users=600 if column else 60)]
    for row in rows[10:]:
        row[column] = rows[0][column]
    today.deliver(6, rows + [("u0", item, at(6, 23.9)) for item in ITEMS * (not column)])

    assert f"One {word} has 9" in today.stop(6)


@pytest.mark.parametrize(
    ("day", "cause"), [("2026-12-03", "stands alone: it has 1 event"), ("2062-03-06", "has not begun")]
)
def test_a_misdated_row_gets_no_champion_and_ages_nothing(today, market, day, cause):
    today.write("logs/stray.csv", [("u1", ITEMS[0], f"{day}T12:00:00Z")])

    assert cause in today.error(1, "run", "--date", day)

    today.ok("clean")
    assert today.exported("candidates") == market.published
    assert {run["date"]: run["state"] for run in today.status()["runs"]} == {march(5): "complete", day: "failed"}


def test_a_day_that_has_not_begun_cannot_be_accepted(today):
    today.write("logs/stray.csv", [("u1", ITEMS[0], "2062-03-06T12:00:00Z")])
    today.error(1, "run", "--date", "2062-03-06")

    assert "has not begun" in today.error(1, "accept", "--date", "2062-03-06", "--reason", "why not")
    assert "nothing to accept" in today.error(1, "accept", "--date", march(5), "--reason", "why not")


def test_a_day_that_was_rolled_back_holds_nothing_back_and_ages_nothing(today):
    today.write("logs/stray.csv", [(user, item, time.replace("-03-", "-12-")) for user, item, time in sound(3)])
    today.ok("run", "--date", "2026-12-03")
    today.ok("rollback")
    today.ok("unpin")

    today.ok("clean")
    today.deliver(6, sound(6))
    today.run(6)

    assert today.champion()["date"] == march(6)
    assert today.states()[5] == "complete"


def test_a_sale_and_a_fifth_more_items_are_no_alarm(today):
    new = [f"{number:06d}" for number in range(240, 288)]
    today.deliver(6, sound(6, users=1200) + [(f"u{n}", new[n % 48], at(6)) for n in range(480)])
    today.list_items(ITEMS + new).run(6)

    assert today.champion()["date"] == march(6)


def test_a_users_own_expectations_are_run_and_kept_with_the_run(today):
    today.deliver(6, [*sound(6), ("tester", ITEMS[0], at(6))])
    on_items = {"table": "items", "type": "expect_column_values_to_not_be_null", "kwargs": {"column": "taste"}}
    on_events = {"type": "expect_column_values_to_match_regex", "kwargs": {"column": "user_id", "regex": r"^u\d+$"}}

    assert "expect_column_values_to_match_regex user_id" in today.configure(checks={"expectations": [on_events]}).stop(
        6
    )

    today.configure(checks={"expectations": [on_items, on_events | {"kwargs": on_events["kwargs"] | {"mostly": 0.99}}]})
    today.check(6)
    kept = today.result(6, Validation).suites
    assert {file.name for file in kept.iterdir()} == {
        f"{suite}.{kind}.json" for suite in ("day", "events", "items") for kind in ("suite", "results")
    }
    (result,) = json.loads((kept / "events.results.json").read_text())["results"]
    assert (result["success"], result["result"]["unexpected_count"]) == (True, 1)
    assert "tester" not in (kept / "events.results.json").read_text()


@pytest.mark.parametrize(
    "expectation",
    [{"type": "expect_the_best"}, {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "price"}}],
)
def test_an_expectation_that_cannot_be_run_is_a_fault_of_the_config(today, expectation):
    today.configure(checks={"expectations": [expectation]})

    assert "checks.expectations" in today.error(2, "run", "--date", march(5))
