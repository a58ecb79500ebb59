"""Run a day as a user would, and measure each of its steps from outside."""

import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import psutil

WHOLE = "the whole run"


@dataclass
class Cost:
    seconds: float = 0
    gigabytes: float = 0  # the peak of the resident memory of all the run's processes together


def measured_run(config: Path, day: date) -> dict[str, Cost]:
    """A step lasts from the end of the one before it."""
    command = [sys.executable, "-m", "evenhand", "run", "-c", str(config), "--date", str(day)]
    began, run = time.monotonic(), psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    costs, under_way = {}, [Cost()]

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while run.poll() is None:
                sizes = [process.as_dict(["memory_info"])["memory_info"] for process in [run, *run.children(True)]]
                under_way[-1].gigabytes = max(under_way[-1].gigabytes, sum(size.rss for size in sizes if size) / 1e9)
                time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
    for line in run.stderr:
        print(line, end="", file=sys.stderr)
        if done := re.match(rf"{day}: (\S+) done in", line):
            costs[done[1]] = under_way[-1]
            costs[done[1]].seconds = time.monotonic() - began - sum(cost.seconds for cost in under_way)
            under_way.append(Cost())
    if run.wait():
        sys.exit(run.returncode)
    return costs | {WHOLE: Cost(time.monotonic() - began, max(cost.gigabytes for cost in under_way))}
