"""`evenhand block` and `unblock`."""

from collections.abc import Collection, Iterator
from pathlib import Path

from evenhand.config.settings import Config
from evenhand.errors import RunError, UsageError
from evenhand.operations.overrides import describe_champion
from evenhand.operations.unmatched import describe_unmatched, event_files, find_unmatched, ids_in
from evenhand.pipeline.results import Ingestion
from evenhand.pipeline.run import Run
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.champions import Alias, holding_alias
from evenhand.storage.layout import parquet_files
from evenhand.training.served_files import ITEMS


def block(config: Config, items: Collection[str], replace: bool, reason: str) -> str:
    """An id that matches nothing is recorded, since its item may come later. The first time, that is an error too."""
    with holding_alias(config.name, config.storage) as alias:
        before = set(Blocklist.of(config.storage).items)
        done = _change(alias, before, {*items, *(() if replace else before)}, reason)
        unmatched = find_unmatched(items, (ids_in(file, "item_id") for file in _item_files(config, alias)))
    doubt = describe_unmatched(unmatched, "in the catalogue or the events")
    if unmatched.keys() - before:
        raise RunError(f"{doubt} They are blocked all the same, as an item may come later. {done}")
    return f"{done} {doubt}".strip()


def unblock(config: Config, items: Collection[str], reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        before = set(Blocklist.of(config.storage).items)
        done = _change(alias, before, before - set(items), reason)
    return f"{done} {describe_unmatched(find_unmatched(items, [before]), 'on the blocklist')}".strip()


def _change(alias: Alias, before: set[str], after: set[str], reason: str) -> str:
    home = alias.registry.home
    if alias.present and ids_in(home.path(alias.present[1].weights) / ITEMS, "item_id") <= after:
        raise UsageError("That would block every item, and leave the champion no item to offer.")
    Blocklist(items=sorted(after)).write(home.blocklist)  # first, so that exports follow it even if the rest fails
    change = f"{len(after - before):,} blocked, {len(before - after):,} unblocked"
    alias.apply_blocklist(reason or change)
    served = f" {describe_champion(alias)}" if alias.present else ""
    return f"{len(after):,} item(s) are on the blocklist ({change}).{served}"


def _item_files(config: Config, alias: Alias) -> Iterator[Path]:
    """Those likeliest to hold an item first."""
    home = config.storage
    if alias.present:
        yield home.path(alias.present[1].weights) / ITEMS
    snapshots = (Run(config, day).find(Ingestion) for day in reversed(home.run_days()))
    if (latest := next(filter(None, snapshots), None)) and latest.catalogue:
        yield from parquet_files(home.path(latest.catalogue.folder))
    yield from event_files(home)
