"""Commands in a process of their own: interrupted, and without the right to write."""

import functools
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from projects import march, taste_log

EVENHAND = [sys.executable, "-m", "evenhand"]


def test_ctrl_c_during_a_spark_job_gives_one_line_and_no_failed_day(project):
    project.write("logs/a.csv", taste_log(range(1, 4), users=2000))
    command = [*EVENHAND, "run", "-c", project.file, "--date", march(3)]
    default = functools.partial(signal.signal, signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=default) as run:
        next(line for line in run.stderr if line.startswith("writing 3 day(s)"))
        time.sleep(0.3)  # into the job that writes them
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        said = run.stderr.read().splitlines()

    assert (run.returncode, [line for line in said if " done in " not in line]) == (
        130,
        ["interrupted; the same command picks up from the last finished step"],
    )
    assert "failed" not in project.states().values()
    project.run(3, "--data-only")


@pytest.mark.parametrize(
    "words", [["candidates"], ["candidates", "--model", "popular"], ["events", "--date", march(4)]], ids=" ".join
)
def test_a_read_only_home_in_another_place_can_be_exported_from(live, tmp_path, words):
    live.ok("status")  # from here on, MLflow's paths are those of `live`
    mounted = live.copied_to(tmp_path / "mounted")
    expected = live.exported(*words)
    shutil.rmtree(live.folder)
    subprocess.run(["chmod", "-R", "a-w", mounted.config.storage.root], check=True)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)

    subprocess.run(
        [*as_a_user, *EVENHAND, "export", *words, "-c", mounted.file, "--out", tmp_path / "out.csv"], check=True
    )

    assert (tmp_path / "out.csv").read_text() == expected
    assert subprocess.run([*as_a_user, "touch", mounted.config.storage.root / "x"], check=False).returncode
