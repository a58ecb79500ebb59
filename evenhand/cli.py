"""The command line. Each command imports what it needs, so that `--help` loads no engine."""

import argparse
import json
import logging
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path

from tabulate import tabulate

from evenhand.config import load_config
from evenhand.days import ONE_DAY, day_at
from evenhand.errors import FAILED_RUN, WRONG_CALL, UsageError
from evenhand.graph import STEPS, tasks_of
from evenhand.run import Run
from evenhand.runner import run_day, run_task
from evenhand.summary import summarise

log = logging.getLogger(__name__)

EXPORTS = ("events", "sequences", "popularity", "mutual-information", "candidates", "fallback", "similar-users")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    progress, handler = logging.getLogger("evenhand"), logging.StreamHandler()
    progress.setLevel(logging.INFO)
    progress.addHandler(handler)
    try:
        args.command(args)
    except (*WRONG_CALL, *FAILED_RUN) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, WRONG_CALL) else 1
    except KeyboardInterrupt:
        print("interrupted; the same command picks up from the last finished step", file=sys.stderr)
        return 130
    finally:
        progress.removeHandler(handler)
    return 0


def _demo(args: argparse.Namespace) -> None:
    from evenhand.demo import prepare_demo

    for run in prepare_demo(args.dir):
        _run_and_show(run)
        print(flush=True)
    config = shlex.quote(str(args.dir / "evenhand.yaml"))
    print(f"Next: evenhand export candidates -c {config} --out candidates.csv")


def _run(args: argparse.Namespace) -> None:
    config = load_config(args.config)
    run = Run(config, args.date or day_at(datetime.now(UTC), config.timezone) - ONE_DAY)
    if not args.data_only:
        _run_and_show(run)
        return
    run_day(run, data_only=True)
    days = run.pin.days
    print(
        f"The data for {run.day} is ready: {sum(day.events for day in days.values()):,} events on {len(days)} day(s)."
    )


def _run_and_show(run: Run) -> None:
    run_day(run)
    print(f"{run.config.name}, {run.day}\n\n{summarise(run)}\nReport: {run.folder('report') / 'report.html'}")


def _step(args: argparse.Namespace) -> None:
    run = Run(load_config(args.config), args.date)
    tasks = tasks_of(STEPS[args.name], run.config)
    if not tasks:
        log.info("%s: no listed model needs `%s`", run.day, args.name)
        return
    chosen = [task for task in tasks if args.model in (None, task.model)]
    if not chosen:
        models = ", ".join(task.model for task in tasks if task.model)
        raise UsageError(f"`{args.name}` takes " + (f"one of these as --model: {models}." if models else "no --model."))
    for task in chosen:
        if not run_task(run, task):
            log.info("%s: %s is up to date", run.day, task)


def _ingest(args: argparse.Namespace) -> None:
    from evenhand.intake import take_in

    print(take_in(load_config(args.config), args.replace).describe_coverage())


def _status(args: argparse.Namespace) -> None:
    from evenhand.status import read_status, status_text

    status = read_status(load_config(args.config))
    print(json.dumps(status, indent=2) if args.json else status_text(status))


def _export(args: argparse.Namespace) -> None:
    from evenhand.exports import export

    rows = export(load_config(args.config), args.what, args.date, args.model, args.out)
    log.info("wrote %d rows to %s", rows, args.out)


def _benchmark(args: argparse.Namespace) -> None:
    config = load_config(args.config, needs_times=args.test is None)
    config.entry_or_recipe(args.model)  # a refusal should not wait for the engines to load
    from evenhand.benchmark import benchmark

    result = benchmark(config, args.model, args.k, args.test, args.pool, args.out)
    rows = [(name, f"{value:.4f}" if isinstance(value, float) else value) for name, value in result.items()]
    print(
        json.dumps(result, indent=2)
        if args.json
        else tabulate(rows, tablefmt="plain", missingval="-", disable_numparse=True)
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{text}` is not a date; write it like 2026-03-21") from None
    if not 1970 <= day.year <= 2100:
        raise argparse.ArgumentTypeError(f"{day} is not between 1970 and 2100")
    return day


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="evenhand", description="Turn click logs into exposure-debiased retrieval models."
    )
    parser.add_argument("--version", action="version", version=version("evenhand"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, action: Callable[[argparse.Namespace], None], does: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=does, description=does)
        sub.set_defaults(command=action)
        if action is not _demo:
            sub.add_argument("-c", "--config", type=Path, required=True, help="the YAML config")
        return sub

    demo = command("demo", _demo, "simulate a small log and run two days on it")
    demo.add_argument("dir", type=Path, nargs="?", default=Path("evenhand-demo"), help="default: %(default)s")

    run = command("run", _run, "run one day's steps")
    run.add_argument("--date", type=_day, help="default: yesterday in the config's time zone")
    run.add_argument("--data-only", action="store_true", help="stop before training")

    step = command("step", _step, "run one step, for orchestrators")
    step.add_argument("name", choices=STEPS)
    step.add_argument("--date", type=_day, required=True)
    step.add_argument("--model", help="train only this entry of `models`, or `incumbent`")

    ingest = command("ingest", _ingest, "take in the log's new files without running a day")
    ingest.add_argument(
        "--replace", type=Path, action="append", default=[], metavar="FILE", help="withdraw what this file held before"
    )

    status = command("status", _status, "show the champion and each day's run")
    status.add_argument("--json", action="store_true")

    export = command("export", _export, "write a result as CSV or Parquet")
    export.add_argument("what", choices=EXPORTS)
    export.add_argument("--date", type=_day, help="default: the champion's candidates, or the latest run's data")
    export.add_argument("--model", help="this entry of `models` instead of the winner")
    export.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .parquet file")

    benchmark = command("benchmark", _benchmark, "train one recipe on the whole log, and score it on held-out clicks")
    benchmark.add_argument("--model", required=True, metavar="RECIPE", help="an entry of `models`, or any recipe")
    benchmark.add_argument("--k", type=_count, default=10, help="the length of a list; default: %(default)s")
    benchmark.add_argument("--test", type=Path, metavar="FILE", help="held-out users and items; default: last clicks")
    benchmark.add_argument("--pool", type=Path, metavar="FILE", help="the items to rank; default: all")
    benchmark.add_argument("--out", type=Path, metavar="FILE", help="write the candidates as .csv or .parquet")
    benchmark.add_argument("--json", action="store_true")
    return parser
