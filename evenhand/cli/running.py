"""The commands that run steps."""

import json
import logging
import shlex
from importlib.util import find_spec
from pathlib import Path

from tabulate import tabulate

from evenhand.cli.arguments import Args, Commands, config_of, count, day, day_in_zone
from evenhand.config.loading import load_config
from evenhand.errors import RunError, UsageError
from evenhand.pipeline.graph import BY_NAME, tasks_of
from evenhand.pipeline.results import Ingestion, Promotion, RunReport, Validation
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_day, run_step, skip
from evenhand.registry.journal import Journal

log = logging.getLogger(__name__)

PLANNED = {"nothing": "nothing to do", "skip": "skip", "data": "build the data", "all": "run"}
HEADER = "date", "state before", "work"
DONE = {"nothing": "nothing to do", "skip": "skipped", "data": "data built", "all": "done"}


def declare(commands: Commands) -> None:
    demo = commands.add("demo", _demo, "simulate a small log and run two days on it", takes_config=False)
    demo.add_argument("dir", type=Path, nargs="?", default=Path("evenhand-demo"), help="default: %(default)s")

    run = commands.add("run", _run, "run one day's steps")
    run.add_argument("--date", type=day_in_zone, default="yesterday", help="default: yesterday in the config's zone")
    run.add_argument("--data-only", action="store_true", help="stop before training")

    backfill = commands.add("backfill", _backfill, "run a range of days in order, doing only what each lacks")
    backfill.add_argument("--from", dest="first", type=day, required=True, metavar="DATE")
    backfill.add_argument("--to", dest="last", type=day, required=True, metavar="DATE", help="included")
    extent = backfill.add_mutually_exclusive_group()
    extent.add_argument("--data-only", action="store_true", help="stop each day before training")
    extent.add_argument("--retrain", action="store_true", help="also train again the days that are out of date")
    backfill.add_argument("--dry-run", action="store_true", help="show what would be done")

    step = commands.add("step", _step, "run one step, for orchestrators")
    step.add_argument("name", choices=BY_NAME)
    step.add_argument("--date", type=day_in_zone, required=True, help="a date, `yesterday` or `before:INSTANT`")
    step.add_argument("--model", help="train only this entry of `models`, or `incumbent`")

    ingest = commands.add("ingest", _ingest, "take in the log's new files without running a day")
    ingest.add_argument(
        "--replace", type=Path, action="append", default=[], metavar="FILE", help="withdraw what this file held before"
    )
    ingest.add_argument("--covering", type=day, metavar="DATE", help="withdraw what it held for this day instead")

    trial = commands.add("benchmark", _benchmark, "train one recipe on the whole log, and score it on held-out clicks")
    trial.add_argument("--model", required=True, metavar="RECIPE", help="an entry of `models`, or any recipe")
    trial.add_argument("--k", type=count, default=10, help="the length of a list; default: %(default)s")
    trial.add_argument("--test", type=Path, metavar="FILE", help="held-out users and items; default: last clicks")
    trial.add_argument("--pool", type=Path, metavar="FILE", help="the items to rank; default: all")
    trial.add_argument("--out", type=Path, metavar="FILE", help="write the candidates as .csv or .parquet")
    trial.add_argument("--json", action="store_true")

    kubeflow = commands.group("kubeflow", "work with Kubeflow Pipelines")
    compiling = kubeflow.add("compile", _compile, "write the day's steps as a Kubeflow pipeline")
    compiling.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .yaml file")


def _demo(args: Args) -> None:
    from evenhand.demo.command import prepare_demo

    for run in prepare_demo(args.dir):
        _run_and_show(run)
        print(flush=True)
    config = shlex.quote(str(args.dir / "evenhand.yaml"))
    print(f"Next: evenhand export candidates -c {config} --out candidates.csv")


def _run(args: Args) -> None:
    config = config_of(args)
    run = Run(config, args.date(config.timezone))
    if reason := skip(run):
        print(reason)
    elif args.data_only:
        run_day(run, data_only=True)
        days = run.result(Validation).usable(run.result(Ingestion)).days.values()
        events = sum(partition.events for partition in days)
        print(f"The data for {run.day} is ready: {events:,} events on {len(days)} day(s).")
    else:
        _run_and_show(run)


def _run_and_show(run: Run) -> None:
    from evenhand.reports.summary import summarise

    run_day(run)
    print(f"{run.config.name}, {run.day}\n\n{summarise(run)}\nReport: {run.result(RunReport).html}")
    if pinned := Journal.of(run.home).describe_pin():
        print(pinned)


def _backfill(args: Args) -> None:
    from evenhand.ingest.ledger import Ledger
    from evenhand.ingest.sources import unread_files
    from evenhand.operations.backfill import Backfill

    config = config_of(args)
    backfill = Backfill(config, args.first, args.last, args.data_only, args.retrain)
    if args.dry_run:
        print(
            tabulate(
                [(planned.day, planned.state, PLANNED[planned.work]) for planned in map(backfill.plan, backfill.days)],
                HEADER,
            )
        )
        if unread := unread_files(config.log, Ledger.of(config.storage)):
            print(f"{len(unread)} new file(s) would be read first, and may make more days stale.")
        return
    rows, failed = [], []
    for planned, error in backfill.carry_out():
        outcome = f"failed: {error}" if error else DONE[planned.work]
        if planned.work == "all" and not error:
            outcome += f". {Run(config, planned.day).result(Promotion).note}"
        rows.append((str(planned.day), planned.state, outcome))
        failed += [str(planned.day)] if error else []
    print(tabulate(rows, HEADER))
    if failed:
        raise RunError(f"{len(failed)} day(s) failed: {', '.join(failed)}.")


def _step(args: Args) -> None:
    config = config_of(args)
    run = Run(config, args.date(config.timezone))
    step = BY_NAME[args.name]
    tasks = tasks_of(step, config)
    if reason := skip(run) or (not tasks and f"{run.day}: no listed model needs `{args.name}`"):
        log.info("%s", reason)
        return
    chosen = [task for task in tasks if args.model in (None, task.model)]
    if not chosen:
        models = ", ".join(task.model for task in tasks if task.model)
        raise UsageError(f"`{args.name}` takes " + (f"one of these as --model: {models}." if models else "no --model."))
    run_step(run, chosen)
    if step.result is Promotion:
        print(run.result(Promotion).note)


def _ingest(args: Args) -> None:
    from evenhand.ingest.intake import ingest_files
    from evenhand.reports.status import state_of

    config = config_of(args)
    ledger = ingest_files(config, args.replace, args.covering)
    print(ledger.describe_coverage())
    if stale := [ran for ran in config.storage.run_days() if state_of(Run(config, ran), ledger) == "stale"]:
        print(f"{len(stale)} run(s) are stale: `evenhand backfill --from {stale[0]} --to {stale[-1]}` rebuilds them.")


def _benchmark(args: Args) -> None:
    config = load_config(args.config, needs_times=args.test is None)
    config.entry_or_recipe(args.model)  # a refusal should not wait for the engines to load
    from evenhand.benchmark.command import benchmark

    result = benchmark(config, args.model, args.k, args.test, args.pool, args.out)
    rows = [(name, f"{value:.4f}" if isinstance(value, float) else value) for name, value in result.items()]
    print(
        json.dumps(result, indent=2)
        if args.json
        else tabulate(rows, tablefmt="plain", missingval="-", disable_numparse=True)
    )


def _compile(args: Args) -> None:
    config = config_of(args)
    if args.out.suffix not in (".yaml", ".yml"):
        raise UsageError(f"--out must end in .yaml, and `{args.out.name}` does not.")
    if not find_spec("kfp"):
        raise UsageError("This needs evenhand's extra `kubeflow`, in an environment without the extra `airflow`.")
    from evenhand.dags.kubeflow import compile_pipeline

    compile_pipeline(config, args.out)
    log.info("wrote %s", args.out)
