"""Time the commands that must answer at once, and the DAG file beside Airflow's own import.

python benchmarks/start_up.py CONFIG
"""

import argparse
import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from tabulate import tabulate


def seconds(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config")
    config = parser.parse_args().config
    calls = {
        "--help": ["-m", "evenhand", "--help"],
        "status": ["-m", "evenhand", "status", "-c", config],
        "Airflow's import": ["-c", "from airflow.sdk import DAG"],
        "the DAG file": ["-c", "import sys; from evenhand.dags.daily import daily_dag; daily_dag(sys.argv[1])", config],
    }
    with TemporaryDirectory() as scratch:
        os.environ["AIRFLOW_HOME"] = scratch
        rows = [(name, median(seconds(*words) for _ in range(5))) for name, words in calls.items()]
    print(tabulate(rows, ["Call", "Median seconds"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
