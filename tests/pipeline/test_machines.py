"""The machine's own state changes no result."""

import os
import re
import resource
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from projects import at, march


def apart(project, *words, **options):
    command = [sys.executable, "-m", "evenhand", *words, "-c", project.file]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_a_disk_that_takes_no_more_leaves_the_last_result_and_a_rerun_finishes(live):
    before = live.champion(), live.lists()
    live.run(5, "--data-only")

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))  # a write fails midway, as on a full disk

    failed = apart(live, "step", "train", "--model", "auto", "--date", march(5), preexec_fn=fill)

    assert failed.returncode == 1
    assert re.fullmatch(r"(auto.*\n)*error: .*File too large.*\n", failed.stderr)
    assert (live.champion(), live.lists()) == before
    live.run(5)
    assert live.champion()["date"] == march(5)


def test_a_disk_that_fills_during_conversion_is_not_blamed_on_the_file(project):
    log = project.write("logs/a.csv", [("a", "x", at(2))] * 2000)
    script = (
        "import resource, sys; from pathlib import Path; from evenhand.spark_jobs.reading.conversion import *;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)); log = Path(sys.argv[1]);"
        "print(repr(attempt(Conversion(log, log.with_suffix('.parquet'), '', {'events.user': 'user'}))))"
    )

    said = subprocess.run([sys.executable, "-c", script, log], capture_output=True, text=True).stdout

    assert said.startswith("OSError('There is no room to convert")  # which, unlike a DataError, is retried


def test_days_are_the_configs_on_a_machine_in_tokyo_and_one_has_25_hours(project):
    midnight = datetime(2026, 11, 1, 4, tzinfo=UTC)
    hours = [("a", f"h{hour}", (midnight + timedelta(hours=hour)).isoformat()) for hour in range(-1, 26)]
    project.write("logs/a.csv", [*hours, ("a", "late", "2026-03-01T23:30:00-05:00"), ("a", "bare", "2026-03-01 23:45")])

    done = apart(project.configure(timezone="America/New_York"), "ingest", env=os.environ | {"TZ": "Asia/Tokyo"})

    assert done.returncode == 0, done.stderr
    assert [item for _, item, _ in project.events(1)] == ["late", "bare"]
    assert [row["item_id"] for row in project.rows("events", "--date", "2026-11-01")] == [f"h{n}" for n in range(25)]
