"""What a step's code looks like to the runner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast, get_args, get_origin, get_type_hints

from evenhand.config.settings import Config
from evenhand.pipeline.graph import Step, Task
from evenhand.pipeline.results import Result, Table
from evenhand.pipeline.run import Run
from evenhand.storage.fingerprints import fingerprint


@dataclass
class Job(ABC):
    """One attempt at a task.

    A subclass declares the results that it reads as fields, and the runner fills them in by their types: `Sequences`
    for one result, `PreferencePairs | None` for one that the task may not need, and `Mapping[str, TrainedModel]` for
    one of each model. They must lie upstream of the step in the graph.
    """

    run: Run
    model: str | None
    folder: Path  # new and not yet created; nothing reads it until the step has succeeded
    basis: str  # the fingerprint of the task's logic, settings and inputs

    @cached_property
    def external(self) -> object:
        """What the result depends on outside the graph, such as the registry. The task runs again if it changes."""
        return None

    @abstractmethod
    def execute(self) -> Result:
        """Write any tables under `folder`, and return the step's result."""

    def identity(self) -> str:
        """Of the finished work. Override it if later steps depend on more or less than what went in."""
        return fingerprint(self.basis, self.external)

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def checkpoints(self) -> Path:
        """The same folder for every attempt at the same work, until one succeeds."""
        return self.run.home.checkpoints(self.run.day, fingerprint(self.basis, self.external))

    def path(self, table: Table) -> Path:
        """Where to write one of the result's tables."""
        return self.folder / table.name


def job_class(step: Step) -> type[Job]:
    return cast(type[Job], resolve_name(f"evenhand.steps.{step.job}"))


def declared_inputs(job: type[Job]) -> dict[str, Any]:
    """The type of each field that the subclass adds."""
    hints = get_type_hints(job)
    return {field.name: hints[field.name] for field in fields(job)[len(fields(Job)) :]}


def job_for(run: Run, task: Task, folder: Path, basis: str) -> Job:
    """The task's job, with the results that it declares."""
    job, upstream = job_class(task.step), task.upstream(run.config)

    def given(declared: Any) -> Result | dict[str | None, Result] | None:
        kind = next((part for part in get_args(declared) if issubclass(part, Result)), declared)
        results = {need.model: run.result(kind, need.model) for need in upstream if need.step.result is kind}
        if get_origin(declared) is Mapping:
            return results
        return results[None] if declared is kind else results.get(None)

    return job(run, task.model, folder, basis, **{name: given(kind) for name, kind in declared_inputs(job).items()})
