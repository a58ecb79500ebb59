"""One day's run, as its steps and its readers see it: the results stored so far."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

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
            raise RunError(
                f"The run for {self.day} has no result of `{task}`. Make it with `evenhand run --date {self.day}`."
            )
        return result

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
