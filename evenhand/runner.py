"""Run a task unless its stored result is current, and a day's tasks in order."""

import importlib
import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

from evenhand.errors import LASTING, RunError
from evenhand.graph import Task, all_tasks
from evenhand.locks import is_locked, locked, using
from evenhand.own_recipes import recipe_source
from evenhand.run import Closure, Failure, Result, Run
from evenhand.spark_jobs.errors import plainly
from evenhand.steps import Job, Output
from evenhand.store import discarding, fingerprint, home_id

log = logging.getLogger(__name__)

LONGEST_PAUSE = 2 * 86_400  # seconds between an orchestrator's steps


def run_day(run: Run, data_only: bool = False) -> None:
    if skip(run):
        return
    if not data_only:
        for model in run.config.models:
            recipe_source(run.config, model)  # a recipe that is not there is refused before any work
        if run.config.execution.training.device == "cuda":
            from evenhand.hardware import device_for

            device_for(run.config, "train")  # and so is a GPU
    with locked(run.home, f"run-{run.day}"):
        worked = [run_task(run, task) for task in _tasks(run, data_only)]
    if not any(worked):
        log.info("the run for %s is up to date", run.day)


def run_step(run: Run, tasks: list[Task]) -> None:
    """For an orchestrator, which holds no lock between steps. A trace of it spares the run from retention."""
    for task in tasks:
        if not run_task(run, task):
            log.info("%s: %s is up to date", run.day, task)
        _trace(run).touch()


def is_under_way(run: Run) -> bool:
    is_stepped = _trace(run).exists() and time.time() - _trace(run).stat().st_mtime < LONGEST_PAUSE
    return is_locked(run.home, f"run-{run.day}") or (is_stepped and not run.is_whole("report") and not run.failures())


def _trace(run: Run) -> Path:
    return run.home.lock(f"step-orchestrated-{run.day}")


def skip(run: Run) -> str | None:
    """Why the day has no run, if it has none. What an earlier run of it has registered stays on record."""
    reason = run.config.reason_to_skip(run.day)
    if reason and not run.closure and not run.stored("register"):
        with using(run.home):
            run.close(Closure(state="skipped"))
    return reason


def run_task(run: Run, task: Task) -> bool:
    """Returns whether there was work to do."""
    home_id(run.home)
    with using(run.home), locked(run.home, f"step-{task}-{run.day}"):
        inputs, failure = _inputs(run, task), run.home.failure(run.day, str(task))
        if not task.step.needs:  # every attempt at a day begins here
            run.reopen()
        failure.unlink(missing_ok=True)
        try:
            with plainly():
                return _bring_up_to_date(run, task, inputs)
        except Exception as error:
            with suppress(OSError):  # on a full disk, the first error is the one to show
                Failure(task=str(task), message=str(error), is_lasting=isinstance(error, LASTING)).write(failure)
            raise


def is_up_to_date(run: Run, data_only: bool) -> bool:
    """By the config and the stored results alone, whatever has changed outside the graph."""
    for task in _tasks(run, data_only):
        result = run.stored(str(task))
        needed = {str(one): run.result(str(one)).identity for one in task.needs(run.config)}
        if result is None or result.basis != _basis(run, task, needed):
            return False
    return True


def _tasks(run: Run, data_only: bool) -> list[Task]:
    return [task for task in all_tasks(run.config) if task.step.is_data or not data_only]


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
    checkpoints = run.home.checkpoints(run.day, fingerprint(basis, outside))
    with discarding(path):
        output: Output = code.execute(Job(run, task.model, path, outside, checkpoints))
    result = Result(
        basis=basis,
        outside=outside,
        inputs=inputs,
        identity=output.identity or fingerprint(basis, outside),
        folder=folder if path.exists() else None,
        facts=output.facts.model_dump(mode="json") if output.facts else {},
    )
    result.write(run.home.result(run.day, str(task)), path)
    shutil.rmtree(checkpoints, ignore_errors=True)
    log.info("%s: %s done in %.0f s", run.day, task, time.monotonic() - began)
    return True
