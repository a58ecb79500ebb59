"""Kills, runs at the same time, and runs out of order."""

import signal
import subprocess
import sys

import pytest

from evenhand.pipeline.graph import BY_NAME
from projects import Project, march, taste_log
from servers import running

# Runs a command, and kills it with all its children as a new file appears, or just before the nth manifest would.
KILLER = """
import os, signal, sys, threading, time
from pathlib import Path
from evenhand.cli import main

home, manifests = Path(sys.argv[1]), int(sys.argv[2])
die = lambda: os.killpg(0, signal.SIGKILL)
is_manifest = lambda name: name.endswith(".json") and not name.endswith("alias.json")  # which is only a cache

def files():
    folders = [*os.walk(home / "data"), *os.walk(home / "mlflow-artifacts")]
    return {(root, name) for root, _, names in folders for name in names}

def watch(before):
    while not files() - before:
        time.sleep(0.05)
    die()

def audit(event, arguments):
    global manifests
    if event == "os.rename" and str(arguments[1]).startswith(str(home)) and is_manifest(str(arguments[1])):
        manifests -= 1
        if not manifests:
            die()

threading.Thread(target=watch, args=[files()], daemon=True).start()
sys.addaudithook(audit)
main(sys.argv[3:])
"""
# The 9th is never reached, so those die among their files. At promote's 2nd, the alias has moved.
MANIFESTS = {"register": [9], "train": [9], "promote": [1, 2]}
TABLES = "events", "sequences", "popularity", "mutual-information"


def write_ratings(project, name, days):
    """Graded, so that `pairs` has something to do."""
    rows = taste_log(days, users=60)
    project.write(
        f"logs/{name}.csv", [(*row, 4 + n % 2) for n, row in enumerate(rows)], ("user", "item", "time", "stars")
    )
    return sorted(rows)


@pytest.fixture(scope="module")
def start(tmp_path_factory, spark):
    """Read only: a log of March 1 to 3, and the run for the 3rd."""
    project = Project(tmp_path_factory.mktemp("start"))
    write_ratings(project.configure({"outcome": {"column": "stars", "at_least": 4}}), "a", [1, 2, 3])
    rows = [(f"t{taste}-{n}", taste, n % 4) for taste in range(6) for n in range(40)]
    project.write("items.csv", rows, ("id", "taste", "size"))
    project.configure(items={"path": "items.csv", "id": "id", "features": ["taste", "size"]}).run(3)
    return project


def data(project, day):
    return [project.exported(table, "--date", march(day)) for table in TABLES]


def published(project):
    """The champion and its candidates, having checked that they belong together."""
    champion, lists = project.champion(), project.lists()
    assert {row["model_version"] for row in project.rows("candidates")} == {str(champion["version"])}
    assert project.served(project.histories("--date", champion["date"])["u1"]) == [lists["u1"]]
    return champion, project.exported("candidates")


def test_a_kill_in_any_step_leaves_a_whole_result_and_a_rerun_ends_as_an_undisturbed_one(start, tmp_path):
    calm, project = (start.copied_to(tmp_path / name) for name in ("calm", "killed"))
    for home in calm, project:
        write_ratings(home, "b", [4])
        home.configure(models=[*home.settings["models"], {"recipe": "ranknet", "width": 8, "epochs": 1}])
    calm.run(4)
    before, after = published(project), published(calm)

    for step in BY_NAME:
        for manifests in MANIFESTS.get(step, [1]):
            words = ["step", step, "--date", march(4), "-c", project.file]
            with running(
                [sys.executable, "-c", KILLER, project.folder / "home", manifests, *words], tmp_path / "log"
            ) as run:
                assert run.wait(300) == -signal.SIGKILL, (step, (tmp_path / "log").read_text()[-3000:])
            has_moved = step == "report" or (step, manifests) == ("promote", 2)
            assert published(project) == (after if has_moved else before), step
        project.steps(4, step)

    assert (project.status(), data(project, 4), published(project)) == (calm.status(), data(calm, 4), after)
    assert [move["action"] for move in project.history()] == ["run", "run"]
    project.ok("clean")
    assert published(project) == after


def test_two_runs_at_once_lose_no_delivery_and_leave_the_newer_days_champion(start, tmp_path):
    project = start.copied_to(tmp_path / "shop")
    rows = {4: write_ratings(project, "b", [4])}
    command = [sys.executable, "-m", "evenhand", "run", "-c", project.file, "--date", march(4)]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as older:
        assert any("reading" in line for line in older.stderr)
        rows[5] = write_ratings(project, "c", [5])
        project.run(5)
        project.ok("clean")
        older.communicate()

    assert older.returncode == 0
    assert project.states() == {3: "complete", 4: "complete", 5: "complete"}
    assert published(project)[0]["date"] == march(5)
    assert [sorted(project.events(day)) for day in rows] == list(rows.values())


def test_days_out_of_order_leave_the_newest_champion_and_the_data_of_days_in_order(start, tmp_path):
    project, in_order = start.copied_to(tmp_path / "shop"), start.copied_to(tmp_path / "in order").configure(home="new")
    in_order.ok("backfill", "--from", march(1), "--to", march(3), "--data-only")

    for day in 1, 2:
        project.run(day)

    assert published(project) == published(start)
    assert [data(project, day) for day in (1, 2, 3)] == [data(in_order, day) for day in (1, 2, 3)]
