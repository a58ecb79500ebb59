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

    def resident() -> float:
        with suppress(psutil.NoSuchProcess):  # Spark starts many that end at once
            return sum(process.memory_info().rss for process in [run, *run.children(recursive=True)]) / 1e9
        return 0

    def watch() -> None:
        while run.poll() is None:
            under_way[-1].gigabytes = max(under_way[-1].gigabytes, resident())
            time.sleep(0.25)

    threading.Thread(target=watch, daemon=True).start()
    for line in run.stderr:
        print(line, end="", file=sys.stderr)
        if done := re.match(rf"{day}: (\S+) done in", line):
            costs[done[1]] = under_way[-1]
            costs[done[1]].seconds = time.monotonic() - began - sum(cost.seconds for cost in under_way)
            under_way.append(Cost(gigabytes=resident()))
    if run.wait():
        sys.exit(run.returncode)
    return costs | {WHOLE: Cost(time.monotonic() - began, max(cost.gigabytes for cost in under_way))}
