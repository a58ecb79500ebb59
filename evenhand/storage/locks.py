"""Operating-system locks in a home. A killed process gives them up."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.storage.layout import Home

log = logging.getLogger(__name__)

_held_alone: set[Path] = set()


@contextmanager
def locked(home: Home, name: str, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Whoever may only read the home takes the locks that are there. No writer has needed the others so far."""
    path = home.lock(name)
    if home.is_read_only and not path.exists():
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = fcntl.LOCK_SH if home.is_read_only else mode
    with path.open("r" if home.is_read_only else "a+") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("waiting for another process that holds %s", path)
            fcntl.flock(file, mode)
        yield


@contextmanager
def shared_lock(home: Home) -> Iterator[None]:
    """Held by all who read or write data, beside each other. Nothing is removed meanwhile."""
    if home.root in _held_alone:
        yield
        return
    with locked(home, "home", fcntl.LOCK_SH):
        yield


@contextmanager
def exclusive_lock(home: Home) -> Iterator[None]:
    """Held to remove data. It waits for the steps that are running, and the next ones wait for it."""
    with locked(home, "home"):
        _held_alone.add(home.root)
        try:
            yield
        finally:
            _held_alone.remove(home.root)


def is_locked(home: Home, name: str) -> bool:
    if not home.lock(name).exists():
        return False
    with home.lock(name).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
