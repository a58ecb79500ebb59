"""Time every step on a generated log, and on one of ten times the events and users, over a million items.

    python benchmarks/scale.py WORK

The config is the default. A robot makes 1% of the clicks, and one item gets about 5%.
"""

import argparse
import json
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
from measuring import measured_run
from pyarrow import csv
from tabulate import tabulate

ITEMS, TOPICS, BRANDS_PER_TOPIC, DAYS, CLICKS_PER_USER = 1_000_000, 1000, 20, 28, 20
FIRST_SECOND, LAST_DAY = 1_772_323_200, date(2026, 3, 28)


def generate(folder: Path, events: int) -> Path:
    """Users keep to two topics in four clicks of five. Popularity falls off as a power of rank."""
    rng, users, items = np.random.default_rng(0), events // CLICKS_PER_USER, np.arange(ITEMS)
    (folder / "logs").mkdir(parents=True)
    topic = items % TOPICS
    brand = topic * BRANDS_PER_TOPIC + rng.integers(BRANDS_PER_TOPIC, size=ITEMS)
    listing = {"item": items, "topic": topic, "brand": brand, "price": rng.lognormal(3, 1, ITEMS).round(2)}
    csv.write_csv(pa.table(listing | {"listed": np.full(ITEMS, "2026-01-01")}), folder / "items.csv")
    tastes, size = rng.integers(TOPICS, size=(users, 2)), events // DAYS
    for day in range(DAYS):
        user = np.where(rng.random(size) < 0.01, 0, rng.integers(users, size=size))
        own = ((ITEMS // TOPICS + 1) ** rng.random(size)).astype(int) - 1
        any_item = ((ITEMS + 1) ** rng.random(size) ** 2).astype(int) - 1
        item = np.where(rng.random(size) < 0.8, own * TOPICS + tastes[user, rng.integers(2, size=size)], any_item)
        time = FIRST_SECOND + 86_400 * day + rng.integers(86_400, size=size)
        csv.write_csv(pa.table({"user": user, "item": item, "time": time}), folder / "logs" / f"{day:02d}.csv")
    features = ["topic", "brand", {"name": "price", "kind": "number"}]
    config = {
        "name": "scale",
        "home": "home",
        "events": {"path": "logs", "user": "user", "item": "item", "time": "time"},
        "items": {"path": "items.csv", "id": "item", "features": features, "available_from": "listed"},
    }
    (folder / "scale.yaml").write_text(json.dumps(config), encoding="utf-8")
    return folder / "scale.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--events", type=int, nargs="+", default=[2_000_000, 20_000_000])
    args = parser.parse_args()
    # The largest goes first, so that a machine which is too small says so early.
    runs = [measured_run(generate(args.work / str(events), events), LAST_DAY) for events in args.events[::-1]][::-1]
    rows = [
        [step, *(run[step].seconds for run in runs), runs[-1][step].seconds / first.seconds]
        + [run[step].gigabytes for run in runs]
        for step, first in runs[0].items()
    ]
    sizes = [f"{events / 1e6:g}M" for events in args.events]
    header = ["Step", *(f"Seconds, {size}" for size in sizes), "Growth", *(f"GB, {size}" for size in sizes)]
    print(tabulate(rows, header, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
