"""Failures whose message is written for the user, and the exit status of each."""

from evenhand.spark_jobs.errors import DataError, JavaError, MissingColumnError
from evenhand.training.errors import TrainingError


class UsageError(Exception):
    """The call or the config is wrong."""


class RunError(Exception):
    """A step or a check has failed."""


class BadDataError(RunError):
    """The day's data has failed a check."""


WRONG_CALL = (UsageError, MissingColumnError)  # exit status 2
FAILED_RUN = (RunError, DataError, JavaError, TrainingError, OSError)  # exit status 1
LASTING = (*WRONG_CALL, BadDataError, DataError, TrainingError)  # a retry would fail in the same way
