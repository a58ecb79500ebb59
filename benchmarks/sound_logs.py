"""Logs with nothing wrong in them, each with a config and the days that must get past every guard."""

import shutil
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from data_sets import EXAMPLES, SIMULATOR, simulate

from evenhand.config.loading import load_config
from evenhand.config.settings import Config
from evenhand.init.command import initialise

DATA = SIMULATOR.parent / "data"
CHANGE = date(2026, 3, 10)  # when a simulated shop's sale begins, or its new items arrive
SPANS = {
    "globo": ("2017-10-02", "2017-10-10"),
    "retail": ("2011-06-01", "2011-09-30"),
    "kuairand": ("2022-04-25", "2022-05-08"),
    "yoochoose": ("2014-04-02", "2014-04-07"),
    "promoted": ("2026-03-02", "2026-03-21"),
    "merit": ("2026-03-02", "2026-03-21"),
    "sale": ("2026-03-08", "2026-03-14"),
    "new-items": ("2026-03-08", "2026-03-12"),
}


@dataclass(frozen=True)
class SoundLog:
    config: Config
    days: list[date]

    @classmethod
    def named(cls, name: str, folder: Path) -> "SoundLog":
        folder.mkdir(parents=True, exist_ok=True)
        config, (start, last) = _config(name, folder), map(date.fromisoformat, SPANS[name])
        days = [start + timedelta(n) for n in range((last - start).days + 1)]
        return cls(config, [day for day in days if not config.reason_to_skip(day)])


def _config(name: str, folder: Path) -> Config:
    file = folder / "evenhand.yaml"
    match name:
        case "globo" | "kuairand":
            text = (EXAMPLES / f"{name}.yaml").read_text(encoding="utf-8")
            file.write_text(text.replace("../../shared/data", str(DATA)), encoding="utf-8")
        case "retail":
            initialise(file, [str(DATA / "retail/purchases.csv.gz")], str(DATA / "retail/items.csv.gz"), {}, "UTC")
            shutil.copy(Path(__file__).with_name("shuffled_recipe.py"), folder)
        case "yoochoose":
            initialise(file, [str(DATA / "yoochoose/clicks.tsv.gz")], None, {}, "UTC")
        case "promoted" | "merit":
            file = simulate(folder, name, 7, "clicks")
        case _:
            is_new = not (folder / "truth.npz").exists()
            file = simulate(folder, "merit", 8, "clicks")
            if is_new:
                (_hold_a_sale if name == "sale" else _add_items)(folder)
    return load_config(file)


def _hold_a_sale(world: Path) -> None:
    """Half of the users come only on the sale's three days, so traffic doubles, all with new visitors."""
    clicks = pd.read_csv(world / "clicks.csv", dtype=str)
    is_sale = clicks["ts"].between(str(CHANGE), str(CHANGE + timedelta(3)))
    clicks[is_sale | (clicks["user_id"].str[1:].astype(int) % 2 == 0)].to_csv(world / "clicks.csv", index=False)


def _add_items(world: Path) -> None:
    """A sixth of the items, hits among them, appear on one day, which adds a fifth to the catalogue."""
    clicks, items = (pd.read_csv(world / name, dtype=str) for name in ("clicks.csv", "items.csv"))
    is_late = np.arange(len(items)) % 6 == 0
    items.loc[is_late, "listed"] = items["listed"].clip(lower=str(CHANGE))
    is_early = clicks["item_id"].isin(items["item_id"][is_late]) & (clicks["ts"] < str(CHANGE))
    items.to_csv(world / "items.csv", index=False)
    clicks[~is_early].to_csv(world / "clicks.csv", index=False)
