"""A stranger's first ten minutes: the built package, and the tutorial."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from evenhand.demo.command import prepare_demo

ROOT = Path(__file__).parents[2]
OWN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **{"env": OWN} | options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def test_a_wheel_and_a_git_url_each_run_the_demo_in_a_clean_environment(tmp_path):
    call("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "clone")
    (wheel,) = tmp_path.glob("*.whl")
    assert {name.partition("/")[0].partition("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {"evenhand"}
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv/bin/pip"

    for name, source in ("wheel", wheel), ("git", f"git+{(tmp_path / 'clone').as_uri()}"):
        call(pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
        (tmp_path / name).mkdir()
        assert call(tmp_path / "venv/bin/evenhand", "demo", cwd=tmp_path / name).count("became the champion") == 2
        call(pip, "uninstall", "--yes", "evenhand")


def test_the_tutorials_commands_lead_to_a_champion_and_a_dag_that_runs(tmp_path):
    folder = tmp_path / "shop"
    prepare_demo(folder)
    (folder / "evenhand.yaml").unlink()
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    listings = "airflow dags list-runs shop_daily -o plain; airflow dags list -o plain"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    out = call("bash", "-ec", script + listings, cwd=folder, env=OWN | {"PATH": path})

    assert "Next: evenhand run -c evenhand.yaml --date 2026-03-08" in out
    assert len(re.findall(r"for [1-9]\d* click\(s\)\.\n", out)) == 2  # both lists answer a history that the model knows
    assert re.search(r"Champion: version \d \(auto\), from 2026-03-08", out)
    assert re.search(r"shop_daily +manual\S+ +success", out)
    assert re.search(r"shop_daily +\S+shop\.py .*False", out)
    assert (folder / "candidates.csv").read_text().count("\n") > 100_000
