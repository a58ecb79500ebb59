from datetime import date

import pytest

from evenhand.config.policies import CheckSettings
from evenhand.guards.day_rules import DayFacts, completeness_checks
from projects import at, march


def day(events, silent_hours, clicks=None):
    return DayFacts(date(2026, 3, 1), events, silent_hours, clicks)


BUSY = [day(2000, 0.1), day(1000, 1), day(9000, 6)]


@pytest.mark.parametrize(
    ("today", "earlier", "failures"),
    [
        (day(400, 7), BUSY, []),
        (day(399, 0), BUSY, ["volume_share"]),
        (day(2000, 7.1), BUSY, ["silent_hours"]),
        (day(2000, 12), [day(2000, 7)] * 3, []),
        (day(2000, 16), [*BUSY, day(2000, 16)], ["silent_hours"]),
        (day(1, 23), [day(999, 0)] * 3, []),
        (day(1900, 0, clicks=0), [day(2000, 0, clicks=100)], ["clicks_share"]),
        (day(900, 0, clicks=900), [day(2000, 0, clicks=900)], ["impressions_share"]),
    ],
    ids=[
        "at the limits",
        "thin",
        "cut short",
        "evenings can be quiet",
        "one short day is not usual",
        "too small to tell",
        "no clicks",
        "only clicks",
    ],
)
def test_whether_a_day_is_complete(today, earlier, failures):
    checks = completeness_checks(today, earlier, CheckSettings())

    assert [check.name for check in checks if not check.passed] == failures


def test_an_incomplete_day_stops_its_own_run_and_counts_in_later_ones_unless_excluded(project):
    hours = {1: 24, 2: 24, 3: 8, 4: 2, 5: 24}
    project.write(
        "logs/a.csv", [(f"u{n}", "x", at(day, n / 50)) for day, last in hours.items() for n in range(50 * last)]
    )

    assert "no event in its last 16.0 hours" in project.error(1, "run", "--date", march(3))
    assert "it has 100 events, and earlier days usually have 1,200" in project.error(1, "run", "--date", march(4))
    assert project.states() == {3: "failed", 4: "failed"}

    project.configure(exclude_days=[march(4)]).steps(5, "ingest", "validate", "popularity")
    assert project.rows("popularity")[0]["clicks"] == str(50 * (24 + 24 + 8 + 24))
