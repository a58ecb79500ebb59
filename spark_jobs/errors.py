"""Failures whose message is written for the user."""


class DataError(Exception):
    """A log or a catalogue cannot be used as it is."""


class MissingColumnError(DataError):
    """The config names a column that a file does not have."""


class JavaError(Exception):
    """Spark has no Java that it can run on."""


def cause_of(error: Exception) -> str:
    """A Java exception, as py4j reports it, without its stack."""
    lines = str(error).splitlines()
    causes = [line.removeprefix("Caused by") for line in lines if line.startswith((": ", "Caused by: "))]
    return (causes or lines)[-1].removeprefix(": ")[:1000]
