"""Score the published candidates against the next day's clicks, beside a list of what is trending.

    python benchmarks/next_day.py examples/globo.yaml 2017-10-08 2017-10-09

Runs each day with `evenhand run` and measures it, then reads only what `evenhand export` writes.
"""

import argparse
import subprocess
import sys
from dataclasses import astuple
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from measuring import WHOLE, measured_run
from tabulate import tabulate

from evenhand.training.settings.evidence import WEIGHT_FLOORS

TRENDING_HOURS = 3


def exported(config: Path, what: str, day: date | None = None) -> pd.DataFrame:
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out.parquet")
        command = [sys.executable, "-m", "evenhand", "export", what, "-c", str(config), "--out", str(out)]
        subprocess.run(command + (["--date", str(day)] if day else []), check=True)
        return pd.read_parquet(out)


def trending(today: pd.DataFrame, seen: pd.DataFrame, users: pd.Series, k: int) -> pd.DataFrame:
    """For each user, the k most clicked items of the day's last hours that they have not clicked."""
    times = pd.to_datetime(today["time"])
    late = today[times >= times.max().ceil("h") - pd.Timedelta(hours=TRENDING_HOURS)]
    order = late.groupby("item_id").size().sort_values(ascending=False, kind="stable").index
    clicked = seen[seen["user_id"].isin(users)].groupby("user_id")["item_id"].agg(set).to_dict()
    rows = []
    for user in users:
        own = clicked.get(user, set())
        rows += [(user, item) for item in [popular for popular in order[: k + len(own)] if popular not in own][:k]]
    return pd.DataFrame(rows, columns=["user_id", "item_id"])


def score(lists: pd.DataFrame, events: pd.DataFrame) -> list[float]:
    hit = events.merge(lists[["user_id", "item_id"]], how="left", indicator=True)["_merge"].eq("both").to_numpy()
    weights = events["weight"].to_numpy()
    return [hit.mean(), weights[hit].sum() / weights.sum(), lists["item_id"].nunique()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", type=Path)
    parser.add_argument("days", type=date.fromisoformat, nargs="+", help="run in order; the last is scored")
    args = parser.parse_args()
    costs = [(day, *astuple(measured_run(args.config, day)[WHOLE])) for day in args.days]

    last = args.days[-1]
    published = exported(args.config, "candidates")
    today, clicks = (exported(args.config, "events", last + timedelta(n)).query("positive") for n in (0, 1))
    clicks["weight"] = 1 / clicks.groupby("item_id")["time"].transform("size").clip(lower=WEIGHT_FLOORS["clicks"])
    events = clicks[clicks["user_id"].isin(published["user_id"].unique())].drop_duplicates(["user_id", "item_id"])
    users = events["user_id"].drop_duplicates()
    baseline = trending(today, exported(args.config, "sequences", last), users, published["rank"].max())
    ours, theirs = score(published[published["user_id"].isin(users)], events), score(baseline, events)

    print("\n" + tabulate(costs, ["run", "seconds", "peak GB"], "github", floatfmt=("", ".0f", ".1f")))
    print(f"\n{len(events):,} clicks of {last + timedelta(1)} by {len(users):,} users with candidates\n")
    rows = [
        ["published", *ours],
        [f"trending, last {TRENDING_HOURS} h", *theirs],
        ["ratio", ours[0] / theirs[0], ours[1] / theirs[1], None],
    ]
    header = ["lists", "logged hit rate", "inverse-popularity hit rate", "distinct items"]
    print(tabulate(rows, header, "github", floatfmt=".4f"))


if __name__ == "__main__":
    main()
