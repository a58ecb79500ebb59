"""Run a task unless its stored result is current, and a day's tasks in order."""

import importlib
import logging
import time

from evenhand.errors import WRONG_CALL, RunError
from evenhand.graph import Task, all_tasks
from evenhand.own_recipes import recipe_source
from evenhand.run import Failure, Result, Run
from evenhand.steps import Job, Output
from evenhand.store import discarding, fingerprint, locked

log = logging.getLogger(__name__)


def run_day(run: Run, data_only: bool = False) -> None:
    if not data_only:
        for model in run.config.models:
            recipe_source(run.config, model)  # a recipe that is not there is refused before any work
    with locked(run.home, f"run-{run.day}"):
        worked = [run_task(run, task) for task in all_tasks(run.config) if task.step.is_data or not data_only]
    if not any(worked):
        log.info("the run for %s is up to date", run.day)


def run_task(run: Run, task: Task) -> bool:
    """Returns whether there was work to do."""
    with locked(run.home, f"{task}-{run.day}"):
        inputs = _inputs(run, task)
        try:
            worked = _bring_up_to_date(run, task, inputs)
        except WRONG_CALL:
            raise
        except Exception as error:
            Failure(task=str(task), message=str(error)).write(run.home.failure(run.day))
            raise
        # Every attempt at a day begins with the step that needs no other.
        failure = Failure.read(run.home.failure(run.day))
        if failure and (failure.task == str(task) or not task.step.needs):
            run.home.failure(run.day).unlink(missing_ok=True)
        return worked


def _basis(run: Run, task: Task, inputs: dict[str, str]) -> str:
    return fingerprint(str(task), task.step.logic, run.day, task.settings(run.config), inputs)


def _inputs(run: Run, task: Task) -> dict[str, str]:
    """The identities of the results that the task needs, all of which must be current."""
    identities = {}
    for needed in task.needs(run.config):
        inputs, result = _inputs(run, needed), run.stored(str(needed))
        if result is None or result.basis != _basis(run, needed, inputs):
            raise RunError(
                f"`{needed}` {'is out of date' if result else 'has not run'} for {run.day}. "
                f"Run `evenhand step {needed.step.name} --date {run.day}` first."
            )
        identities[str(needed)] = result.identity
    return identities


def _bring_up_to_date(run: Run, task: Task, inputs: dict[str, str]) -> bool:
    began = time.monotonic()
    code = importlib.import_module(f"evenhand.steps.{task.step.name.replace('-', '_')}")
    basis = _basis(run, task, inputs)
    outside = code.outside(run, task.model) if hasattr(code, "outside") else None
    stored = run.stored(str(task))
    if stored and stored.basis == basis and stored.outside == outside:
        return False
    folder = run.home.new_folder(task.step.name, run.day)
    path = run.home.path(folder)
    with discarding(path):
        output: Output = code.execute(Job(run, task.model, path, outside))
    result = Result(
        basis=basis,
        outside=outside,
        inputs=inputs,
        identity=output.identity or fingerprint(basis, outside),
        folder=folder if path.exists() else None,
        facts=output.facts.model_dump(mode="json") if output.facts else {},
    )
    result.write(run.home.result(run.day, str(task)), path)
    log.info("%s: %s done in %.0f s", run.day, task, time.monotonic() - began)
    return True
