import os
import re
import subprocess
import sys

import pytest

from evenhand.cli import main
from evenhand.demo.command import prepare_demo
from projects import Project, at, march


def python(*words, **environment):
    return subprocess.run(
        [sys.executable, *map(str, words)], env=os.environ | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("module", ["evenhand.cli", "evenhand.dags.daily"])
def test_the_command_line_and_the_dag_load_no_engine(tmp_path, module):
    code = f"import sys, {module}; print(sys.modules.keys() & {{'pyspark', 'torch', 'mlflow', 'great_expectations'}})"

    assert python("-c", code, AIRFLOW_HOME=str(tmp_path)).stdout.splitlines()[-1] == "set()"


def test_a_missing_java_gets_a_message_that_says_what_to_install(tmp_path):
    project = Project(tmp_path)
    project.write("logs/a.csv", [("a", "x", at(1))])

    done = python("-m", "evenhand", "run", "-c", project.file, "--date", march(1), PATH=str(tmp_path), JAVA_HOME="")

    assert done.returncode == 1
    assert re.fullmatch(r"reading 1 file\(s\)\nerror: Spark needs Java.*Install Java 17.*\n", done.stderr)


def test_a_new_home_has_no_champion_and_nothing_to_export(tmp_path):
    project = Project(tmp_path)

    assert project.status() == {"champion": None, "pinned": False, "blocked_items": 0, "notes": [], "runs": []}
    assert "no champion yet" in project.error(1, "export", "candidates", "--out", tmp_path / "a.csv")
    assert ".csv or .parquet" in project.error(2, "export", "candidates", "--out", tmp_path / "a.txt")
    assert "events.path" in project.error(2, "run")


def test_a_date_in_another_spelling_is_a_wrong_call(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "-c", "any.yaml", "--date", "03/04/2026"])

    assert "write it like 2026-03-21" in capsys.readouterr().err


def test_the_demo_can_be_prepared_again_but_overwrites_nothing_else(tmp_path, capsys):
    assert prepare_demo(tmp_path) == prepare_demo(tmp_path)
    (tmp_path / "clicks.csv").write_text("mine")

    assert main(["demo", str(tmp_path)]) == 2

    assert "clicks.csv is not the demo's" in capsys.readouterr().err
    assert (tmp_path / "clicks.csv").read_text() == "mine"
