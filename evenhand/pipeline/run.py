"""One day's run, as its steps and its readers see it: the results stored so far."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal, TypeVar

from pydantic import Field, JsonValue

from evenhand.config.settings import Config
from evenhand.errors import RunError
from evenhand.pipeline.graph import STEPS, Task
from evenhand.pipeline.results import EXTERNAL, Result
from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest

AnyResult = TypeVar("AnyResult", bound=Result)


class StepManifest(Manifest):
    basis: str  # the fingerprint of the task's logic, settings and inputs within the graph
    external: JsonValue = Field(default=None, alias=EXTERNAL)  # the job's, which the basis does not cover
    inputs: dict[str, str]  # the identity of each result that it was made from
    identity: str
    folder: str | None
    fields: dict[str, JsonValue] = Field(alias="facts")  # of its result

    def as_result(self, kind: type[AnyResult], home: Home) -> AnyResult:
        place = {"folder": home.path(self.folder)} if self.folder else {}
        return kind.model_validate({**self.fields, **place, "identity": self.identity, EXTERNAL: self.external})


class Failure(Manifest):
    task: str
    message: str
    is_lasting: bool  # a retry would fail in the same way
    acceptable: list[str] = []  # the failed checks that `accept` would waive
    folder: str | None = None  # what a step that a guard stopped had written


class Closure(Manifest):
    """Stands for a run that has no results."""

    state: Literal["skipped", "expired"]
    summary: dict[str, Any] = {}  # what `status` last said of it


@dataclass(frozen=True)
class Run:
    config: Config
    day: date

    @cached_property
    def home(self) -> Home:
        return self.config.storage

    def manifest(self, task: Task) -> StepManifest | None:
        return StepManifest.read(self.home.result(self.day, str(task)))

    def find(self, kind: type[AnyResult], model: str | None = None) -> AnyResult | None:
        """The stored result of a step, or of a model's part of it, whether or not it is current."""
        manifest = self.manifest(Task(STEPS[kind], model))
        return manifest.as_result(kind, self.home) if manifest else None

    def result(self, kind: type[AnyResult], model: str | None = None) -> AnyResult:
        """As `find`, but it must be there."""
        if result := self.find(kind, model):
            return result
        lack = f"is {self.closure.state}" if self.closure else f"has no result of `{Task(STEPS[kind], model)}`"
        raise RunError(f"The run for {self.day} {lack}. Make it with `evenhand run --date {self.day}`.")

    def whole(self, kind: type[AnyResult], model: str | None = None) -> AnyResult | None:
        """As `find`, but only if it was made from the results that are stored now."""
        return self.find(kind, model) if self._whole_identity(Task(STEPS[kind], model), {}) else None

    def _whole_identity(self, task: Task, known: dict[Task, str | None]) -> str | None:
        if task not in known:
            manifest = self.manifest(task)
            is_whole = manifest is not None and all(
                self._whole_identity(Task.named(name), known) == identity for name, identity in manifest.inputs.items()
            )
            known[task] = manifest.identity if manifest and is_whole else None
        return known[task]

    def refers_to(self) -> Iterator[str | None]:
        """The folders that its results need kept."""
        yield from (failure.folder for failure in self.failures())
        for task in (Task.named(file.stem) for file in self.home.results(self.day)):
            if manifest := self.manifest(task):
                yield manifest.folder
                yield from manifest.as_result(task.step.result, self.home).refers_to()

    def failures(self) -> list[Failure]:
        return Failure.read_all(self.home.failures(self.day))

    @property
    def closure(self) -> Closure | None:
        return Closure.read(self.home.closure(self.day))

    def close(self, closure: Closure) -> None:
        closure.write(self.home.closure(self.day))
        self._drop_manifests()

    def reopen(self) -> None:
        """Forget how the last attempt ended."""
        if self.closure:
            self._drop_manifests()  # in case `close` was killed
            self.home.closure(self.day).unlink()
        for file in self.home.failures(self.day):
            file.unlink(missing_ok=True)

    def _drop_manifests(self) -> None:
        for file in *self.home.results(self.day), *self.home.failures(self.day):
            file.unlink(missing_ok=True)
