"""What counts as usual, over weeks of days. Only `ingest` and `validate` run."""

import shutil
from datetime import date

import pytest

from evenhand.pipeline.results import Validation
from market import ITEMS, Market, sound
from projects import at, march


@pytest.fixture
def shop(tmp_path, spark):
    """With sound files for March 1 to 9."""
    project = Market(tmp_path).configure(window_days=2)
    project.write("logs/sound.csv", [row for day in range(1, 10) for row in sound(day)])
    return project


def stop(shop, day):
    shop.steps(day, "ingest")
    return shop.error(1, "step", "validate", "--date", march(day))


def until(hour, day):
    return [row for row in sound(day) if row[2] < at(day, hour)]


def test_late_rows_on_every_day_leave_no_sound_day_out(shop):
    shop.configure(window_days=7).check(7)
    shop.write("logs/late.csv", [("u1", ITEMS[0], at(day)) for day in range(1, 10)])

    shop.check(9)

    assert shop.result(9, Validation).quarantined == []


def test_a_fault_that_outlasts_the_window_never_becomes_usual_until_it_is_accepted(shop):
    shop.check(9)
    shop.write("logs/new.csv", [(f"hash-{user}", *rest) for day in range(10, 20) for user, *rest in sound(day)])

    assert "user ids of 2026-03-14 look changed" in stop(shop, 14)
    assert "evenhand accept --date 2026-03-13" in stop(shop, 19)
    shop.write("logs/mended.csv", sound(20))
    shop.check(20)

    shop.ok("accept", "--date", march(13), "--reason", "a new salt")
    shop.check(19)


def test_a_short_day_excuses_its_weekday_only_once_it_is_accepted(shop):
    shop.write("logs/more.csv", [row for day in range(10, 18) for row in until(3 if day in (10, 17) else 24, day)])

    for day in 10, 17:
        assert "looks incomplete" in stop(shop, day)

    shop.ok("accept", "--date", march(10), "--reason", "we close early on Tuesdays")
    shop.check(17)


def test_an_accepted_holiday_switches_no_check_off(shop):
    shop.write("logs/more.csv", sound(10, users=100) + sound(11, users=2))
    stop(shop, 10)
    shop.ok("accept", "--date", march(10), "--reason", "a holiday")

    assert "2026-03-11 looks incomplete" in stop(shop, 11)


def test_a_cut_catalogue_is_found_in_a_home_that_has_no_records_of_its_days(shop):
    shop.list_items(ITEMS).check(8)
    shutil.rmtree(shop.config.storage.screening(date(2026, 3, 8)).parent)

    assert "The catalogue has shrunk" in stop(shop.list_items(ITEMS[::10]), 9)


def test_a_late_row_does_not_free_a_day_that_fails_a_users_expectation(shop):
    kwargs = {"column": "item_id", "value_set": ITEMS}
    shop.configure(checks={"expectations": [{"type": "expect_column_distinct_values_to_be_in_set", "kwargs": kwargs}]})
    shop.write("logs/odd.csv", [("u1", "test item", at(8))])
    assert "of checks.expectations" in stop(shop, 8)

    shop.write("logs/late.csv", [("u1", ITEMS[0], at(8))])
    shop.check(9)

    assert shop.result(9, Validation).quarantined == [date(2026, 3, 8)]
