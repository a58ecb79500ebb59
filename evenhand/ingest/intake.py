"""Bring the ledger up to date with the log's files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path

from evenhand.config.settings import Config
from evenhand.ingest.deliveries import notice_files, receive, restore_present, withdraw_earlier
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.partitions import derive_days
from evenhand.ingest.sources import source_name
from evenhand.storage.files import discarding
from evenhand.storage.layout import Home
from evenhand.storage.locks import locked, shared_lock
from evenhand.storage.manifests import home_id


def ingest_files(config: Config, replace: Sequence[Path] = (), covering: date | None = None) -> Ledger:
    """Read what is new, and return the resulting state. On any error the stored ledger stays as it was."""
    log, home, spark = config.log, config.storage, config.execution.spark
    with _changing(home) as (ledger, new_folder):
        present = notice_files(log, ledger)
        restore_present(log, ledger, replace)
        receive(log, home, spark, ledger, present, new_folder("deliveries"))
        derive_days(
            log, home, spark, ledger, new_folder("events"), corrected={source_name(log, file) for file in replace}
        )
        for file in replace:  # only now, as it goes by the days that the new content holds
            withdraw_earlier(log, ledger, file, covering)
        derive_days(log, home, spark, ledger, new_folder("events"))
    return ledger


def recount(config: Config) -> None:
    """Bring the days up to date with the deliveries, and read no new file."""
    with _changing(config.storage) as (ledger, new_folder):
        derive_days(config.log, config.storage, config.execution.spark, ledger, new_folder("events"))


@contextmanager
def _changing(home: Home) -> Iterator[tuple[Ledger, Callable[[str], str]]]:
    """The ledger, and a source of new folders for it to name. All are stored if the block succeeds."""
    folders: list[Path] = []

    def new_folder(kind: str) -> str:
        folders.append(home.path(folder := home.new_folder(kind)))
        stack.enter_context(discarding(folders[-1]))
        return folder

    home_id(home)
    with shared_lock(home), locked(home, "ledger"):
        stored = Ledger.of(home)
        ledger = stored.model_copy(deep=True)
        with ExitStack() as stack:
            yield ledger, new_folder
        if ledger != stored:
            ledger.write(home.ledger, *folders)
