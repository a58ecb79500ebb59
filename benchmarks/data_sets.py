"""The logs that the benchmarks compare recipes on, split once into a work folder."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from evenhand.benchmark.splitting import write_split
from evenhand.config.loading import load_config
from evenhand.config.settings import Config

EXAMPLES = Path(__file__).parents[1] / "examples"
SIMULATOR = Path(__file__).parents[2] / "shared" / "world.py"
WORLD_FEATURES = ["category", "department", "brand", "price_band", "colour"]


def prepare(name: str, folder: Path) -> None:
    """Beauty leaves one out. The others are tested on their end: each user's last fifth, or the last three days."""
    shutil.rmtree(folder, ignore_errors=True)
    with TemporaryDirectory() as scratch:
        file = simulate(Path(scratch), "promoted", 0, "clicks") if name == "world" else EXAMPLES / f"{name}.yaml"
        config, test = load_config(file), None
        if name != "beauty":
            config, test = _cut(config, Path(scratch), by_user=name == "movielens")
        # The whole catalogue is ranked where the comparison is about items that training never saw.
        pool = config.log.resolve(config.items.path) if config.items and name in ("kuairand", "world") else None
        write_split(config, folder, test, pool, [config.entry_or_recipe("ranknet")] if config.events.outcome else [])


def simulate(folder: Path, regime: str, seed: int, log: str, exploration: float = 0.02) -> Path:
    """Write a simulated world, and return a default config for its `clicks` or `impressions`."""
    options = [f"--regime={regime}", f"--seed={seed}", f"--exploration={exploration}"]
    if not (folder / "truth.npz").exists():
        subprocess.run([sys.executable, SIMULATOR, "make", folder, *options], check=True, stdout=sys.stderr)
    outcomes = {"outcome": {"column": "clicked", "positive": [1]}, "random": "random"} if log == "impressions" else {}
    config = {
        "name": "world",
        "home": f"home-{log}",
        "events": {"path": f"{log}.csv", "user": "user_id", "item": "item_id", "time": "ts", **outcomes},
        "items": {"path": "items.csv", "id": "item_id", "features": WORLD_FEATURES, "available_from": "listed"},
    }
    (folder / f"{log}.yaml").write_text(json.dumps(config), encoding="utf-8")
    return folder / f"{log}.yaml"


def _cut(config: Config, scratch: Path, by_user: bool) -> tuple[Config, Path]:
    events = config.events
    rows = pd.read_csv(config.log.resolve(events.path), dtype={events.user[0]: str, events.item: str})
    times = rows[events.time]
    if by_user:
        is_test = times.groupby(rows[events.user[0]]).rank(method="max", pct=True) > 0.8
    else:
        days = pd.to_datetime(times, unit="ms" if times.dtype == "int64" else None).dt.floor("D")
        is_test = days > days.max() - pd.Timedelta(days=3)
    rows[~is_test].to_csv(scratch / "train.csv", index=False)
    rows[is_test].to_csv(scratch / "test.csv", index=False)
    events = events.model_copy(update={"path": str(scratch.absolute() / "train.csv")})
    return config.model_copy(update={"events": events}), scratch / "test.csv"
