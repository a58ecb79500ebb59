import pytest

from evenhand.spark_jobs.checks import DayVolume, check_day
from evenhand.spark_jobs.settings import CheckSettings
from projects import at, march

BUSY = [DayVolume(2000, 0.1), DayVolume(1000, 1), DayVolume(9000, 6)]


@pytest.mark.parametrize(
    ("day", "earlier", "unreadable", "failures"),
    [
        (DayVolume(400, 6), BUSY, 0.01, []),
        (DayVolume(0, 24), [], 0, ["events"]),
        (DayVolume(400, 0), BUSY, 0.011, ["unreadable_share"]),
        (DayVolume(399, 0), BUSY, 0, ["volume_share"]),
        (DayVolume(2000, 6.1), BUSY, 0, ["silent_hours"]),
        (DayVolume(2000, 16), [*BUSY, DayVolume(2000, 7)], 0, []),
        (DayVolume(1, 23), [DayVolume(999, 0)] * 3, 0, []),
        (DayVolume(1900, 0, clicks=0), [DayVolume(2000, 0, clicks=100)], 0, ["clicks_share"]),
        (DayVolume(900, 0, clicks=900), [DayVolume(2000, 0, clicks=900)], 0, ["impressions_share"]),
    ],
    ids=[
        "at the limits",
        "empty",
        "unreadable",
        "thin",
        "cut short",
        "evenings can be quiet",
        "too small to tell",
        "no clicks",
        "only clicks",
    ],
)
def test_checks(day, earlier, unreadable, failures):
    checks = check_day(day, earlier, unreadable, 1, CheckSettings())

    assert [check.name for check in checks if not check.passed] == failures


def test_an_incomplete_day_stops_its_own_run_and_counts_in_later_ones_unless_excluded(project):
    hours = {1: 24, 2: 24, 3: 8, 4: 2, 5: 24}
    project.write(
        "logs/a.csv", [(f"u{n}", "x", at(day, n / 50)) for day, last in hours.items() for n in range(50 * last)]
    )

    assert "no event in its last 16.0 hours" in project.error(1, "run", "--date", march(3))
    assert "it has 100 events, and the window's earlier days usually have 1,200" in project.error(
        1, "run", "--date", march(4)
    )
    assert project.states() == {3: "failed", 4: "failed"}

    project.configure(exclude_days=[march(4)]).steps(5, "ingest", "validate", "popularity")
    assert project.rows("popularity")[0]["clicks"] == str(50 * (24 + 24 + 8 + 24))
