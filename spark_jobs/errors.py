"""Failures whose message is written for the user."""


class DataError(Exception):
    """A log or a catalogue cannot be used as it is."""


class MissingColumnError(DataError):
    """The config names a column that a file does not have."""


class JavaError(Exception):
    """Spark has no Java that it can run on."""
