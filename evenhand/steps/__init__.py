"""One module for each step of the graph.

Each has `execute(job) -> Output`. A step that depends on something outside the graph also has
`outside(run, model)`, which returns that as JSON values; the step runs again when they change.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evenhand.run import Run


@dataclass(frozen=True)
class Job:
    run: Run
    model: str | None
    folder: Path  # new and not yet created; nothing reads it until the step has succeeded
    outside: Any
    checkpoints: Path  # the same for every attempt at the same work, until one succeeds


@dataclass(frozen=True)
class Output:
    facts: BaseModel | None = None
    identity: str | None = None  # if later steps depend on less than all of this one's inputs
