"""Run a task unless its stored result is current, and a day's tasks in order."""

import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_jsonable_python

from evenhand.config.own_recipes import recipe_source
from evenhand.errors import LASTING, RunError
from evenhand.guards.checks import GuardError
from evenhand.pipeline.graph import Task, all_tasks
from evenhand.pipeline.job import job_for
from evenhand.pipeline.results import Registration, RunReport
from evenhand.pipeline.run import Closure, Failure, Run, StepManifest
from evenhand.spark_jobs.errors import spark_errors_explained
from evenhand.storage.files import discarding
from evenhand.storage.fingerprints import fingerprint
from evenhand.storage.locks import is_locked, locked, shared_lock
from evenhand.storage.manifests import home_id

log = logging.getLogger(__name__)

LONGEST_PAUSE = 2 * 86_400  # seconds between an orchestrator's steps


def run_day(run: Run, data_only: bool = False) -> None:
    if skip(run):
        return
    if not data_only:
        for model in run.config.models:
            recipe_source(model, run.config.file.parent)  # a recipe that is not there is refused before any work
        if run.config.execution.training.device == "cuda":
            from evenhand.config.device import device_for

            device_for(run.config.execution.training, "train")  # and so is a GPU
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
    return is_locked(run.home, f"run-{run.day}") or (is_stepped and not run.whole(RunReport) and not run.failures())


def _trace(run: Run) -> Path:
    return run.home.lock(f"step-orchestrated-{run.day}")


def skip(run: Run) -> str | None:
    """Why the day has no run, if it has none. What an earlier run of it has registered stays on record."""
    reason = run.config.reason_to_skip(run.day)
    if reason and not run.closure and not run.find(Registration):
        with shared_lock(run.home):
            run.close(Closure(state="skipped"))
    return reason


def run_task(run: Run, task: Task) -> bool:
    """Returns whether there was work to do."""
    home_id(run.home)
    with shared_lock(run.home), locked(run.home, f"step-{task}-{run.day}"):
        inputs, failure = _inputs(run, task), run.home.failure(run.day, str(task))
        if not task.step.needs:  # every attempt at a day begins here
            run.reopen()
        failure.unlink(missing_ok=True)
        folder = run.home.new_folder(task.step.name, run.day)
        try:
            with spark_errors_explained():
                return _bring_up_to_date(run, task, inputs, folder)
        except Exception as error:
            record = Failure(task=str(task), message=str(error), is_lasting=isinstance(error, LASTING))
            if isinstance(error, GuardError):
                record.acceptable, record.folder = error.acceptable, folder
            with suppress(OSError):  # on a full disk, the first error is the one to show
                record.write(failure)
            raise


def is_up_to_date(run: Run, data_only: bool) -> bool:
    """By the config and the stored results alone, whatever has changed outside the graph."""
    identities: dict[Task, str] = {}
    for task in _tasks(run, data_only):
        manifest, inputs = run.manifest(task), {str(need): identities[need] for need in task.needs(run.config)}
        if manifest is None or manifest.basis != _basis(run, task, inputs):
            return False
        identities[task] = manifest.identity
    return True


def _tasks(run: Run, data_only: bool) -> list[Task]:
    return [task for task in all_tasks(run.config) if task.step.is_data or not data_only]


def _basis(run: Run, task: Task, inputs: dict[str, str]) -> str:
    return fingerprint(str(task), task.step.logic, run.day, task.settings(run.config), inputs)


def _inputs(run: Run, task: Task) -> dict[str, str]:
    """The identities of the results that the task needs, all of which must be current."""
    identities = {}
    for needed in task.needs(run.config):
        inputs, result = _inputs(run, needed), run.manifest(needed)
        if result is None or result.basis != _basis(run, needed, inputs):
            raise RunError(
                f"`{needed}` {'is out of date' if result else 'has not run'} for {run.day}. "
                f"Run `evenhand step {needed.step.name} --date {run.day}` first."
            )
        identities[str(needed)] = result.identity
    return identities


def _bring_up_to_date(run: Run, task: Task, inputs: dict[str, str], folder: str) -> bool:
    began = time.monotonic()
    job, stored = job_for(run, task, run.home.path(folder), _basis(run, task, inputs)), run.manifest(task)
    external = to_jsonable_python(job.external)
    if stored and (stored.basis, stored.external) == (job.basis, external):
        return False
    with discarding(job.folder, unless=GuardError):
        result = job.execute()
        manifest = StepManifest(
            basis=job.basis,
            external=to_jsonable_python(job.external),  # as it counted in the end
            inputs=inputs,
            identity=job.identity(),
            folder=folder if job.folder.exists() else None,
            fields=result.model_dump(mode="json"),
        )
    manifest.write(run.home.result(run.day, str(task)), job.folder)
    shutil.rmtree(job.checkpoints, ignore_errors=True)
    log.info("%s: %s done in %.0f s", run.day, task, time.monotonic() - began)
    return True
