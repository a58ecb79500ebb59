"""Bring the ledger up to date with the log's files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evenhand.config import Config
from evenhand.deliveries import notice_files, receive, withdraw_earlier
from evenhand.ledger import Ledger
from evenhand.locks import locked, using
from evenhand.partitions import derive_days
from evenhand.store import discarding, home_id


def take_in(config: Config, replace: Sequence[Path] = ()) -> Ledger:
    """Read what is new, and return the resulting state. On any error the stored ledger stays as it was."""
    with _changing(config) as (ledger, folder):
        present = notice_files(config, ledger)
        withdraw_earlier(config, ledger, replace)
        receive(config, ledger, present, folder)
    return ledger


def recount(config: Config) -> None:
    """Bring the days up to date with the deliveries, and read no new file."""
    with _changing(config):
        pass


@contextmanager
def _changing(config: Config) -> Iterator[tuple[Ledger, str]]:
    """The ledger, and a folder for new deliveries. Afterwards its days are derived, and it is stored."""
    home = config.storage
    home_id(home)
    with using(home), locked(home, "ledger"):
        stored = Ledger.of(home)
        ledger = stored.model_copy(deep=True)
        deliveries, days = home.new_folder("deliveries"), home.new_folder("events")
        with discarding(home.path(deliveries), home.path(days)):
            yield ledger, deliveries
            derive_days(config, ledger, days)
        if ledger != stored:
            ledger.write(home.ledger, home.path(deliveries), home.path(days))
