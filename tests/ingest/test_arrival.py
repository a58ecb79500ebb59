from datetime import UTC, date, datetime, time, timedelta

from evenhand.ingest.arrival import awaited
from projects import Project

TODAY = datetime.now(UTC).date()


def lack(config, day, now):
    return awaited(config.arrival, config.log, config.storage, day, now)


def hours_after(day, hours):
    return datetime.combine(day + timedelta(1), time(), UTC) + timedelta(hours=hours)


def test_a_run_waits_for_the_delay_a_new_file_and_then_for_files_to_settle(tmp_path):
    project = Project(tmp_path)
    assert "delay_hours" in lack(project.config, TODAY, hours_after(TODAY, 1))
    assert "no new file" in lack(project.config, TODAY, hours_after(TODAY, 3))

    project.write("logs/a.csv", [])

    assert lack(project.config, TODAY, hours_after(TODAY, 3)) is None
    patient = project.configure(arrival={"grace_minutes": 48 * 60}).config
    assert "a.csv has changed" in lack(patient, TODAY, hours_after(TODAY, 3))


def test_a_marker_is_all_that_counts_and_a_backfill_waits_for_nothing(tmp_path):
    config, day = Project(tmp_path).configure(arrival={"marker": "logs/_{%Y-%m-%d}"}).config, date(2026, 3, 4)
    assert "_{2026-03-04} does not exist" in lack(config, day, hours_after(day, 5))
    assert lack(config, day, hours_after(day, 25)) is None

    (tmp_path / "logs/_{2026-03-04}").touch()

    assert lack(config, day, hours_after(day, 0)) is None
