"""A folder with a config and a log, driven through the command line as a user would."""

import contextlib
import csv
import io
import json
import shutil
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from urllib.parse import quote

import numpy as np

from evenhand.cli import main
from evenhand.config.loading import load_config
from evenhand.pipeline.run import Run

MARCH = datetime(2026, 3, 1, tzinfo=UTC)
SMALL = {"width": 16, "history": 8, "batch_size": 128, "negatives": {"count": 256}, "learning_rate": 0.02, "epochs": 3}


def march(day):
    return f"2026-03-{day:02d}"


def at(day, hour=12.0, first=MARCH):
    return f"{first.astimezone(UTC) + timedelta(days=day - 1, hours=hour):%Y-%m-%dT%H:%M:%SZ}"


def taste_log(days, users=120, items=240, seed=0, first=MARCH):
    """Rows of user, item and time. Each user clicks twice a day, mostly within one of six tastes."""
    rows = []
    for day in days:
        rng = np.random.default_rng([seed, day])
        for user in range(users):
            for _ in range(2):
                taste = user % 6 if rng.random() < 0.9 else rng.integers(6)
                rows.append(
                    (f"u{user}", f"t{taste}-{int(items // 6 * rng.random() ** 2)}", at(day, 24 * rng.random(), first))
                )
    return rows


def with_impressions(clicks, items=240, seed=0):
    """Rows of user, item, time and clicked: each click, and two random items that were shown with it."""
    rng = np.random.default_rng(seed)
    shown = [(user, f"t{rng.integers(6)}-{rng.integers(items // 6)}", time, 0) for user, _, time in 2 * clicks]
    return [(*click, 1) for click in clicks] + shown


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "evenhand.yaml"
        self.settings = {
            "name": "shop",
            "home": "home",
            "events": {"path": "logs", "user": "user", "item": "item", "time": "time"},
            "models": [{"recipe": "auto", **SMALL}],
            "candidates": {"k": 10},
        }
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, events=None, **settings):
        self.settings["events"] |= events or {}
        self.settings |= settings
        self.file.write_text(json.dumps(self.settings))
        return self

    def copied_to(self, folder):
        shutil.copytree(self.folder, folder)
        return type(self)(folder).configure(**deepcopy(self.settings))

    @property
    def config(self):
        return load_config(self.file)

    def write(self, name, rows, header=("user", "item", "time")):
        file = self.folder / name
        with file.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([header, *rows])
        return file

    def call(self, *words):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main([*map(str, words), "-c", str(self.file)])
        return Outcome(status, out.getvalue(), err.getvalue())

    def ok(self, *words):
        outcome = self.call(*words)
        assert outcome.status == 0, outcome.err
        return outcome

    def error(self, status, *words):
        """The one message of a call that fails."""
        outcome = self.call(*words)
        assert outcome.status == status, outcome.err
        assert outcome.err.count("error: ") == 1
        return outcome.err.split("error: ")[1]

    def run(self, day, *words):
        return self.ok("run", "--date", march(day), *words)

    def steps(self, day, *names):
        for name in names:
            self.ok("step", name, "--date", march(day))

    def status(self):
        return json.loads(self.ok("status", "--json").out)

    def states(self):
        return {int(run["date"][-2:]): run["state"] for run in self.status()["runs"]}

    def exported(self, what, *words):
        self.ok("export", what, *words, "--out", self.folder / "out.csv")
        return (self.folder / "out.csv").read_text(encoding="utf-8")

    def rows(self, what, *words):
        return list(csv.DictReader(io.StringIO(self.exported(what, *words))))

    def events(self, day):
        return [
            (row["user_id"], row["item_id"], row["time"].replace(".000000", ""))
            for row in self.rows("events", "--date", march(day))
        ]

    def stored(self):
        """Every file of the home but its locks, with its time of change."""
        files = (file for file in self.config.storage.root.rglob("*") if file.is_file() and file.suffix != ".lock")
        return {file: file.stat().st_mtime_ns for file in files}

    def champion(self):
        return self.status()["champion"]

    def history(self):
        return json.loads(self.ok("history", "--json").out)

    def served(self, *histories):
        """The lists of the model that holds the alias, loaded as a server would."""
        import pandas as pd

        from evenhand.registry.client import open_registry

        with open_registry(self.config.name, self.config.storage) as registry:
            model = registry.as_served(registry.champion()[0])
        return list(model.predict(pd.DataFrame({"history": list(histories)}))["items"])

    def result(self, day, kind, model=None):
        return Run(self.config, date(2026, 3, day)).result(kind, model)

    def mlflow(self):
        from mlflow import MlflowClient

        uri = f"sqlite:///{quote(str(self.config.storage.mlflow_database))}"
        return MlflowClient(uri, uri)

    def lists(self, *words):
        """Each user's exported candidates, in order."""
        found = defaultdict(list)
        for row in self.rows("candidates", *words):
            found[row["user_id"]].append(row["item_id"])
            assert int(row["rank"]) == len(found[row["user_id"]])
        return found

    def histories(self, *words):
        found = defaultdict(list)
        for row in self.rows("sequences", *words):
            found[row["user_id"]].append(row["item_id"])
        return found
