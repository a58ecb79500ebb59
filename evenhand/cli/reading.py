"""The commands that show or write out what is stored."""

import json
import logging
import os
import sys
from dataclasses import asdict
from pathlib import Path

from tabulate import tabulate

from evenhand.cli.arguments import Args, Commands, config_of, count, day
from evenhand.registry.location import UI_PORT, browser_url, tracking_uri

log = logging.getLogger(__name__)

EXPORTS = (
    *("events", "sequences", "popularity", "mutual-information"),
    *("candidates", "fallback", "similar-users", "item-vectors", "user-vectors"),
)


def declare(commands: Commands) -> None:
    status = commands.add("status", _status, "show the champion and each day's run")
    status.add_argument("--json", action="store_true")

    history = commands.add("history", _history, "show who or what moved the champion, when and why")
    history.add_argument("--json", action="store_true")

    export = commands.add("export", _export, "write a result as CSV or Parquet")
    export.add_argument("what", choices=EXPORTS)
    export.add_argument("--date", type=day, help="default: the champion's candidates, or the latest run's data")
    export.add_argument("--model", help="this entry of `models` instead of the winner")
    export.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")

    recommend = commands.add("recommend", _recommend, "show one list beside the history that it answers")
    whom = recommend.add_mutually_exclusive_group(required=True)
    whom.add_argument("--user", metavar="ID")
    whom.add_argument("--history", nargs="+", default=[], metavar="ID", help="items, oldest first")
    recommend.add_argument("--k", type=count, default=10, help="the length of the list; default: %(default)s")
    recommend.add_argument("--date", type=day, help="that day's version instead of the champion")
    recommend.add_argument("--model", help="this entry of `models` instead of the winner")

    score = commands.add("score", _score, "score a file of lists on some days' clicks, beside the baselines")
    score.add_argument("--lists", type=Path, required=True, metavar="FILE", help="with user_id, item_id and rank")
    score.add_argument("--from", dest="first", type=day, required=True, metavar="DATE", help="the first day scored")
    score.add_argument("--to", dest="last", type=day, metavar="DATE", help="the last; default: the first")
    score.add_argument("--k", type=count, help="how many of a list's items count; default: the file's most")
    score.add_argument("--json", action="store_true")

    ui = commands.add("ui", _ui, "start MLflow's UI on loopback")
    ui.add_argument("--port", type=count, default=UI_PORT, help="default: %(default)s")


def _status(args: Args) -> None:
    from evenhand.reports.status import read_status, status_text

    status = read_status(config_of(args))
    print(json.dumps(status, indent=2) if args.json else status_text(status))


def _history(args: Args) -> None:
    from evenhand.reports.history import read_history

    rows = read_history(config_of(args))
    if args.json:
        print(json.dumps(rows, indent=2))
    else:
        print(tabulate(rows, "keys", disable_numparse=True) if rows else "There has been no champion yet.")


def _export(args: Args) -> None:
    from evenhand.reports.exports import export

    rows = export(config_of(args), args.what, args.date, args.model, args.out)
    log.info("wrote %d rows to %s", rows, args.out)


def _recommend(args: Args) -> None:
    from evenhand.reports.recommend import recommend

    print(recommend(config_of(args), args.user, args.history, args.k, args.date, args.model))


def _score(args: Args) -> None:
    config = config_of(args)
    from evenhand.scoring.command import score

    scores = score(config, args.lists, args.first, args.last or args.first, args.k)
    print(json.dumps(asdict(scores), indent=2) if args.json else scores)


def _ui(args: Args) -> None:
    config = config_of(args)
    uri = tracking_uri(config.storage)
    if uri.startswith("http"):
        print(f"MLflow's UI is at {browser_url(config.execution.mlflow_url)}")
        return
    print(f"MLflow's UI is starting at http://127.0.0.1:{args.port}", flush=True)
    # In the environment, since other users can read a command line, and the URI may hold a password.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--host=127.0.0.1", f"--port={args.port}", "--workers=1", "--no-serve-artifacts"]
    options.append(f"--default-artifact-root={config.storage.mlflow_artifacts.as_uri()}")
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], os.environ | settings)
