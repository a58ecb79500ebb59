"""One day's run, as its steps and its readers see it: the results stored so far."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from evenhand.config import Config
from evenhand.errors import RunError, UsageError
from evenhand.facts import Registered, Version
from evenhand.home import Home
from evenhand.pin import Pin
from evenhand.store import Manifest

Facts = TypeVar("Facts", bound=BaseModel)


class Result(Manifest):
    basis: str  # the fingerprint of the task's logic, settings and inputs within the graph
    outside: Any = None  # what it took from outside the graph: the log's state, or the registry's
    inputs: dict[str, str]  # the identity of each result that it was made from
    identity: str  # what later steps depend on; they stay current while it does not change
    folder: str | None
    facts: dict[str, Any]


class Failure(Manifest):
    task: str
    message: str
    is_lasting: bool  # a retry would fail in the same way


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

    def stored(self, task: str) -> Result | None:
        return Result.read(self.home.result(self.day, task))

    def result(self, task: str) -> Result:
        result = self.stored(task)
        if result is None:
            lack = f"is {self.closure.state}" if self.closure else f"has no result of `{task}`"
            raise RunError(f"The run for {self.day} {lack}. Make it with `evenhand run --date {self.day}`.")
        return result

    def results(self) -> list[Result]:
        return Result.read_all(self.home.results(self.day))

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

    def facts(self, task: str, kind: type[Facts]) -> Facts:
        return kind.model_validate(self.result(task).facts)

    def folder(self, task: str) -> Path:
        return self.home.path(self.result(task).folder or "")

    @property
    def pin(self) -> Pin:
        return self.facts("ingest", Pin)

    def version(self, model: str | None = None) -> tuple[int, Version]:
        """The number and record of the version that this run registered for a model, by default its winner."""
        registered = self.facts("register", Registered)
        found = registered.versions.get(model or registered.winner)
        if found is None:
            raise UsageError(
                f"The run for {self.day} has no model `{model}`. It has: {', '.join(registered.versions)}."
            )
        return found.number, found.version

    def is_whole(self, task: str) -> bool:
        """Whether the task's result exists, and was made from the results that are stored now."""
        result = self.stored(task)
        return result is not None and all(
            self.is_whole(name) and self.result(name).identity == identity for name, identity in result.inputs.items()
        )
