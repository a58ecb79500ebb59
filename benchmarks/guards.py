"""Run sound logs day by day, and list every stop and each check's nearest miss.

    python benchmarks/guards.py WORK --logs retail globo

A check's room is how far the day was from its bound, as a share of the way from the bound to the usual value. At 1
the day is as usual, and below 0 it is stopped. On each day of Retail's September, the gate is first offered a
model that was trained on shuffled items. A day that has been published in WORK is not run again.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from sound_logs import SPANS, SoundLog
from tabulate import tabulate

from evenhand.config.loading import parse_config
from evenhand.guards.checks import Check, GuardError
from evenhand.ingest.intake import ingest_files
from evenhand.pipeline.graph import STEPS, all_tasks
from evenhand.pipeline.results import Evaluation, Promotion, Sequences, Validation
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_day, run_task


def run_until(run: Run, last: type[Validation] | type[Evaluation]) -> None:
    for task in all_tasks(run.config):
        run_task(run, task)
        if task.step is STEPS[last]:
            return


def verdict_on_shuffled(run: Run) -> str:
    """As the config's only new model, against the champion that the real runs have left."""
    file = run.config.file
    text = file.read_text(encoding="utf-8") + '\nmodels: [{name: shuffled, recipe: "shuffled_recipe:Shuffled"}]\n'
    run_until(broken := Run(parse_config(text, file), run.day), Evaluation)
    return broken.result(Evaluation).models["shuffled"].verdict


def rooms(checks: list[Check]) -> Iterator[tuple[Check, float, float]]:
    """Each check that has a usual value, with its bound and its room."""
    for check in checks:
        bound = check.most if check.least is None else check.least
        if bound and check.usual is not None and check.usual != bound:  # nothing falls below a bound of 0
            yield check, bound, (check.observed - bound) / (check.usual - bound)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--logs", nargs="+", choices=SPANS, default=list(SPANS))
    parser.add_argument("--checks-only", action="store_true", help="check the data, and train nothing")
    args = parser.parse_args()
    misses, totals, verdicts = [], [], []
    for name in args.logs:
        log = SoundLog.named(name, args.work.absolute() / name)
        trading = ingest_files(log.config).days
        runs = [Run(log.config, day) for day in log.days if day in trading]
        stops = 0
        for run in runs:
            try:
                if args.checks_only:
                    run_until(run, Validation)
                elif not run.whole(Promotion):
                    shuffled = verdict_on_shuffled(run) if name == "retail" and run.day.month == 9 else ""
                    run_day(run)
                    found, users = run.result(Evaluation), run.result(Sequences).effective_users
                    verdicts.append([name, run.day, found.evidence, round(users), found.winner, shuffled])
                    print(*verdicts[-1], file=sys.stderr)
            except GuardError as error:
                stops += 1
                print(f"{name}: {error}", file=sys.stderr)
            checks = [
                check for result in (run.find(Validation), run.find(Promotion)) if result for check in result.checks
            ]
            misses += [
                (room, check.name, name, run.day, check.observed, check.usual, bound)
                for check, bound, room in rooms(checks)
            ]
        totals.append([name, len(runs), sum(bool(run.whole(Promotion)) for run in runs), stops])
    nearest = {miss[1]: (*miss[1:], miss[0]) for miss in sorted(misses, reverse=True)}
    for rows, header in (
        (verdicts, ["Log", "Day", "Evidence", "Effective users", "Winner", "Shuffled"]),
        (totals, ["Log", "Days", "Published", "Stopped"]),
        (sorted(nearest.values()), ["Check", "Log", "Day", "Observed", "Usual", "Bound", "Room"]),
    ):
        print(tabulate(rows, header, "github", floatfmt=".2f"), end="\n\n")


if __name__ == "__main__":
    main()
