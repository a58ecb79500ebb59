"""Bring the ledger up to date with the log's files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path

from evenhand.config import Config
from evenhand.deliveries import notice_files, receive, restore_present, withdraw_earlier
from evenhand.ledger import Ledger
from evenhand.locks import locked, using
from evenhand.partitions import derive_days
from evenhand.sources import source_name
from evenhand.store import discarding, home_id


def take_in(config: Config, replace: Sequence[Path] = (), covering: date | None = None) -> Ledger:
    """Read what is new, and return the resulting state. On any error the stored ledger stays as it was."""
    with _changing(config) as (ledger, new_folder):
        present = notice_files(config, ledger)
        restore_present(config, ledger, replace)
        receive(config, ledger, present, new_folder("deliveries"))
        derive_days(config, ledger, new_folder("events"), corrected={source_name(config, file) for file in replace})
        for file in replace:  # only now, as it goes by the days that the new content holds
            withdraw_earlier(config, ledger, file, covering)
        derive_days(config, ledger, new_folder("events"))
    return ledger


def recount(config: Config) -> None:
    """Bring the days up to date with the deliveries, and read no new file."""
    with _changing(config) as (ledger, new_folder):
        derive_days(config, ledger, new_folder("events"))


@contextmanager
def _changing(config: Config) -> Iterator[tuple[Ledger, Callable[[str], str]]]:
    """The ledger, and a source of new folders for it to name. All are stored if the block succeeds."""
    home, folders = config.storage, []

    def new_folder(kind: str) -> str:
        folders.append(home.path(folder := home.new_folder(kind)))
        stack.enter_context(discarding(folders[-1]))
        return folder

    home_id(home)
    with using(home), locked(home, "ledger"):
        stored = Ledger.of(home)
        ledger = stored.model_copy(deep=True)
        with ExitStack() as stack:
            yield ledger, new_folder
        if ledger != stored:
            ledger.write(home.ledger, *folders)
