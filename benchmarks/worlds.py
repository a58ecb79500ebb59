"""Score the published candidates against the true click rates of simulated worlds, with a default config.

    python benchmarks/worlds.py WORK --seeds 5 6

In the `promoted` regime popularity is mostly exposure, and in `merit` mostly quality. The defaults were chosen on
seeds 0 to 4. Only the simulator's own scorer reads the truth.
"""

import argparse
import json
import logging
import subprocess
import sys
from datetime import date
from itertools import product
from pathlib import Path

from data_sets import SIMULATOR, simulate
from tabulate import tabulate

from evenhand.config.loading import load_config
from evenhand.config.settings import Config
from evenhand.pipeline.results import Evaluation
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_day
from evenhand.reports.exports import export

LAST_DAY = date(2026, 3, 21)


def share_of_oracle(config: Config, model: str | None) -> float:
    world, lists = config.file.parent, config.file.with_suffix(".candidates.csv")
    export(config, "candidates", None, model, lists)
    score = subprocess.run([sys.executable, SIMULATOR, "score", world, lists], check=True, capture_output=True)
    return float(json.loads(score.stdout)["share_of_oracle"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[5, 6])
    parser.add_argument("--regimes", nargs="+", default=["promoted", "merit"])
    parser.add_argument("--logs", nargs="+", default=["clicks", "impressions"])
    parser.add_argument("--exploration", type=float, default=0.02, help="the share of visits that are shown at random")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("evenhand.runner").setLevel(logging.INFO)
    rows = []
    for log, regime, seed in product(args.logs, args.regimes, args.seeds):
        folder = args.work / f"{regime}-{seed}-{args.exploration}"
        run = Run(load_config(simulate(folder, regime, seed, log, args.exploration)), LAST_DAY)
        run_day(run)
        evaluated = run.result(Evaluation)
        winner = [evaluated.evidence, evaluated.winner, evaluated.models[evaluated.winner].strength]
        rows.append(
            [log, regime, seed, *winner, *(share_of_oracle(run.config, model) for model in (None, "sampled-softmax"))]
        )
        print(*rows[-1], file=sys.stderr)
    header = ["Log", "Regime", "Seed", "Evidence", "Winner", "Strength", "Published", "Sampled softmax"]
    print(tabulate(rows, header, "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
