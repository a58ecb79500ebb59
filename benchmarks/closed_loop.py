"""Close the loop: in a simulated shop, each day's candidates decide the next day's impressions, for two weeks.

    python benchmarks/closed_loop.py WORK --plot docs/closed-loop.svg

Each recipe runs the whole pipeline on a copy of the shop of its own. All copies have the same users and the same
first week, in which a recommender follows past clicks and a promotion budget.
"""

import argparse
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from tabulate import tabulate

from evenhand.config.loading import load_config
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_day
from evenhand.reports.exports import export

RECIPES = ("auto", "clrec-queue", "sampled-softmax", "popular")
FIRST_DAY, WARM_UP, DAYS = date(2026, 3, 1), 7, 14
USERS, ITEMS, CATEGORIES, TRAITS, SLATE, K = 2400, 2000, 30, 12, 12, 50


class Shop:
    """Click chances follow a user's three interests and the item's quality. Nobody clicks an item twice."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)

        def near(centres: NDArray[np.float64], noise: float) -> NDArray[np.float64]:
            vectors = centres + noise * rng.normal(size=centres.shape) / TRAITS**0.5
            return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

        centres = near(np.zeros((CATEGORIES, TRAITS)), 1)
        self.brand = rng.integers(3 * CATEGORIES, size=ITEMS)
        styles = near(near(centres.repeat(3, axis=0), 0.35)[self.brand], 0.35)
        self.affinity = (near(centres[rng.integers(CATEGORIES, size=(USERS, 3))], 0.3) @ styles.T).max(axis=1)
        self.chance = 1 / (1 + np.exp(6 - 7 * self.affinity - 0.8 * rng.normal(size=ITEMS)))
        self.promotion, self.seed = 1.5 * rng.normal(size=ITEMS), seed
        self.clicked = np.zeros((USERS, ITEMS), dtype=bool)

    def first_recommender(self) -> NDArray[np.float64]:
        return self.promotion + 0.6 * np.log1p(self.clicked.sum(axis=0)) + 2 * self.affinity

    def live_a_day(self, number: int, log_chances: NDArray[np.float64], log: Path) -> tuple[float, float]:
        """Draw each visitor's slate by log_chances [U, M]. Returns expected clicks a visit, and coverage."""
        rng = np.random.default_rng([self.seed, number])
        users = np.flatnonzero(rng.random(USERS) < 0.6)
        keys = np.where(self.clicked[users], -np.inf, log_chances[users] + rng.gumbel(size=(len(users), ITEMS)))
        slates = np.argsort(-keys, axis=1)[:, :SLATE]
        chances = self.chance[users[:, None], slates] / (1 + 0.05 * np.arange(SLATE))
        clicks = rng.random(slates.shape) < chances
        self.clicked[users[:, None], slates] |= clicks
        seconds = rng.integers(86_000, size=(len(users), 1)) + 20 * np.arange(SLATE)
        times = pd.Timestamp(FIRST_DAY + timedelta(number)) + pd.to_timedelta(seconds.ravel(), "s")
        rows = {"user": users.repeat(SLATE), "item": slates.ravel(), "time": times, "clicked": clicks.ravel()}
        pd.DataFrame(rows).to_csv(log, index=False)
        return float(chances.sum(axis=1).mean()), len(np.unique(slates)) / ITEMS


def live(work: Path, seed: int, recipe: str) -> list[tuple[float, float]]:
    """Each day's true clicks and coverage, from the last day of the warm-up on."""
    folder, shop = work / f"{recipe}-{seed}", Shop(seed)
    (folder / "logs").mkdir(parents=True)
    pd.DataFrame({"item": range(ITEMS), "category": shop.brand // 3, "brand": shop.brand, "listed": FIRST_DAY}).to_csv(
        folder / "items.csv", index=False
    )
    outcome = {"column": "clicked", "positive": [1]}
    settings = {
        "name": "shop",
        "home": "home",
        "events": {"path": "logs", "user": "user", "item": "item", "time": "time", "outcome": outcome},
        "items": {"path": "items.csv", "id": "item", "features": ["category", "brand"], "available_from": "listed"},
        "models": [{"recipe": recipe, "blend": False}],
        "baselines": ["popular"],
        "candidates": {"k": K},
    }
    (folder / "shop.yaml").write_text(json.dumps(settings), encoding="utf-8")
    config, days = load_config(folder / "shop.yaml"), []
    for number in range(WARM_UP + DAYS):
        shown = (
            shop.first_recommender()
            if number < WARM_UP
            else candidates(Run(config, FIRST_DAY + timedelta(number - 1)), recipe)
        )
        days.append(shop.live_a_day(number, shown, folder / "logs" / f"{number}.csv"))
        print(f"{recipe}, day {number + 1 - WARM_UP}: {days[-1][0]:.2f} clicks a visit", file=sys.stderr)
    return days[WARM_UP - 1 :]


def candidates(run: Run, recipe: str) -> NDArray[np.float64]:
    """[U, M]: 0 for each of the recipe's own candidates, whatever the gate has said, and -inf for other items."""
    run_day(run)
    tables, file = {}, run.config.file.with_name("lists.parquet")
    for what in "candidates", "fallback":
        export(run.config, what, run.day, recipe, file)
        tables[what] = pd.read_parquet(file).filter(["user_id", "item_id"]).astype(int)
    listed = np.zeros((USERS, ITEMS), dtype=bool)
    listed[tables["candidates"]["user_id"], tables["candidates"]["item_id"]] = True
    listed[np.ix_(~listed.any(axis=1), tables["fallback"]["item_id"])] = True
    return np.where(listed, 0, -np.inf)


def plot(results: dict[str, NDArray[np.float64]], file: Path) -> None:
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2)):
        for (recipe, days), colour in zip(results.items(), ["#0072b2", "#e69f00", "#009e73", "#777777"], strict=True):
            axes.plot(days[:, column], "o-", markersize=3, color=colour, label=recipe)
        axes.set(xlabel="day", title=["true clicks a visit", "share of the catalogue shown"][column], ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    # The recipes run side by side, on logs so small that Java's second compiler never pays.
    os.environ.update(OMP_NUM_THREADS="1", SPARK_SUBMIT_OPTS="-XX:TieredStopAtLevel=1")
    with ProcessPoolExecutor(min(len(RECIPES), os.cpu_count() or 1), get_context("spawn")) as pool:
        results = dict(zip(RECIPES, map(np.array, pool.map(partial(live, args.work, args.seed), RECIPES)), strict=True))
    rows = [[recipe, days[1:, 0].sum(), *days[[1, -1], 0], *days[[1, -1], 1]] for recipe, days in results.items()]
    header = ["Recipe", "Clicks a daily visitor, in all", "Clicks, day 1", "Day 14", "Catalogue shown, day 1", "Day 14"]
    print(tabulate(rows, header, "github", floatfmt=".2f"))
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
