"""Failures whose message is written for the user. Imports no Spark."""

from collections.abc import Iterator
from contextlib import contextmanager


class DataError(Exception):
    """A log or a catalogue cannot be used as it is."""


class MissingColumnError(DataError):
    """The config names a column that a file does not have."""


class JavaError(Exception):
    """Spark could not start, or a job of it failed."""


def cause_of(error: Exception) -> str:
    """A Java exception, as py4j reports it, without its stack."""
    lines = str(error).splitlines()
    causes = [line.removeprefix("Caused by") for line in lines if line.startswith((": ", "Caused by: "))]
    return (causes[-1] if causes else next(iter(lines), repr(error))).removeprefix(": ")[:1000]


@contextmanager
def spark_errors_explained() -> Iterator[None]:
    """Turn Spark's own exceptions, which hold pages of Java stack, into JavaErrors."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.startswith(("py4j.", "pyspark.")):
            raise JavaError(f"Spark failed: {cause_of(error)}") from error
        raise
