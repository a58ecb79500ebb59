"""Take in the log's files, and pin the window's days and the catalogue for the run."""

from datetime import timedelta
from typing import Any

from evenhand.catalogues import catalogue_rules, take_catalogue
from evenhand.intake import take_in
from evenhand.ledger import Ledger
from evenhand.pin import Pin, StoredCatalogue, Window
from evenhand.run import Run
from evenhand.steps import Job, Output
from evenhand.store import fingerprint


def outside(run: Run, model: None) -> dict[str, Any]:
    config = run.config
    ledger = take_in(config)
    first, earliest = (run.day - timedelta(days - 1) for days in (config.window_days, config.days_read))
    excluded = [day for day in config.exclude_days if earliest <= day <= run.day]
    window = Window(first=first, last=run.day, excluded=excluded, history_from=earliest)
    return Pin(
        window=window,
        timezone=config.timezone,
        days=window.of(ledger),
        earlier=window.earlier(ledger),
        unreadable_share=ledger.unreadable_share(run.day),
        catalogue=_catalogue(run, ledger),
    ).model_dump(mode="json")


def _catalogue(run: Run, ledger: Ledger) -> StoredCatalogue | None:
    """A catalogue is edited all the time, so a finished run keeps its own until its events change."""
    items = run.config.items
    if items is None:
        return None
    if run.is_whole("promote") and not run.pin.is_behind(ledger):
        pinned = run.pin.catalogue
        if pinned and pinned.rules == catalogue_rules(run.config, items):
            return pinned
    return take_catalogue(run.config, items)


def execute(job: Job) -> Output:
    pin = Pin.model_validate(job.outside)
    return Output(pin, identity=fingerprint(pin.content(), pin.unreadable_share))
