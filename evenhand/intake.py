"""Bring the ledger up to date with the log's files."""

from collections.abc import Sequence
from pathlib import Path

from evenhand.config import Config
from evenhand.deliveries import notice_files, receive, withdraw_earlier
from evenhand.ledger import Ledger
from evenhand.partitions import derive_days
from evenhand.store import discarding, locked


def take_in(config: Config, replace: Sequence[Path] = ()) -> Ledger:
    """Read what is new, and return the resulting state. On any error the stored ledger stays as it was."""
    home = config.storage
    with locked(home, "ledger"):
        stored = Ledger.of(home)
        ledger = stored.model_copy(deep=True)
        present = notice_files(config, ledger)
        withdraw_earlier(config, ledger, replace)
        deliveries, days = home.new_folder("deliveries"), home.new_folder("events")
        with discarding(home.path(deliveries), home.path(days)):
            receive(config, ledger, present, deliveries)
            derive_days(config, ledger, days)
        if ledger != stored:
            ledger.write(home.ledger, home.path(deliveries), home.path(days))
        return ledger
