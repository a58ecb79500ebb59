"""A check, and the error by which a guard stops a run. Imports no engine."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from evenhand.errors import BadDataError


@dataclass(frozen=True)
class Check:
    name: str
    observed: float
    least: float | None
    most: float | None
    passed: bool
    usual: float | None = None  # what `observed` was expected to be near

    @classmethod
    def of(
        cls,
        name: str,
        observed: float,
        least: float | None = None,
        most: float | None = None,
        usual: float | None = None,
    ) -> "Check":
        passed = (least is None or observed >= least) and (most is None or observed <= most)
        return cls(name, observed, least, most, passed, usual)


class GuardError(BadDataError):
    """A guard has stopped a run. Whatever its step has written stays with the failure, for a person to look at."""

    def __init__(self, message: str, acceptable: Collection[str]) -> None:
        super().__init__(message)
        self.acceptable = sorted(acceptable)  # the checks that `accept` would waive


def two_ways_on(day: date, mend: str, accept_from: date | None = None) -> str:
    return (
        f"The published lists stay as they are. Either {mend}, or, if the change is real, let it through with "
        f"`evenhand accept --date {accept_from or day} --reason TEXT`. Then run `evenhand run --date {day}` again."
    )
