"""The rows of each export."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.config.settings import Config
from evenhand.errors import RunError, UsageError
from evenhand.ingest.ledger import Ledger
from evenhand.pipeline.results import Ingestion, MutualInformation, Popularity, Registration, Sequences
from evenhand.pipeline.run import Run
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.versions import FALLBACK_LIST, USERS_LISTS, stored_candidates
from evenhand.reports.lookup import ChosenVersion, chosen_version, find_run
from evenhand.storage.layout import parquet_files
from evenhand.storage.locks import shared_lock
from evenhand.storage.table_files import Tables, ranked_rows, require_table_file, unnest, without_items, write_tables
from evenhand.training.settings.presets import BASELINES

log = logging.getLogger(__name__)

USERS_PER_BATCH = 20_000


def export(config: Config, what: str, day: date | None, model: str | None, out: Path) -> int:
    """Returns the number of rows."""
    require_table_file(out)
    if what not in OF_A_VERSION and model:
        raise UsageError(f"--model does not apply to `{what}`, which is the same for every model.")
    if what in OF_A_RUN:
        with shared_lock(config.storage):
            return write_tables(OF_A_RUN[what](config, day), out)
    with chosen_version(config, day, model) as chosen:
        tables = OF_A_VERSION[what](_with_vectors(config, chosen, bool(model)) if what in OF_TOWERS else chosen)
        # A person may have moved the alias in MLflow, to a version from before an item was blocked.
        is_published = not model and what in ("candidates", "fallback")
        if blocked := Blocklist.of(config.storage).items if is_published else []:
            tables = (without_items(table, blocked) for table in tables)
        return write_tables(tables, out)


def _events(config: Config, day: date | None) -> Tables:
    from evenhand.ingest.intake import ingest_files

    ledger = Ledger.of(config.storage) if config.storage.is_read_only else ingest_files(config)
    day = day or find_run(config, None, Ingestion).day
    if day not in ledger.days:
        raise RunError(f"The log has no events on {day} ({config.timezone}). {ledger.describe_coverage()}")
    events = pq.read_table(config.storage.path(ledger.days[day].folder), partitioning=None)
    events = events.sort_by([(column, "ascending") for column in ("time", "user_id", "item_id", "positive")])
    yield events.select(["user_id", "item_id", "positive"]).add_column(2, "time", _iso(events["time"]))


def _sequences(config: Config, day: date | None) -> Tables:
    for users in _table(find_run(config, day, Sequences).result(Sequences).shards):
        owners, positions = unnest(users["items"])
        yield pa.table(
            {
                "user_id": users["user_id"].take(owners),
                "position": positions,
                "item_id": pc.list_flatten(users["items"]),
                "time": _iso(pc.list_flatten(users["times"])),
            }
        )


def _popularity(config: Config, day: date | None) -> Tables:
    return _table(find_run(config, day, Popularity).result(Popularity).items)


def _mutual_information(config: Config, day: date | None) -> Tables:
    return _table(find_run(config, day, MutualInformation).result(MutualInformation).pairs)


def _candidates(chosen: ChosenVersion) -> Tables:
    for table in _ranked(chosen, USERS_LISTS):
        numbered = table.append_column("model_version", pa.repeat(chosen.number, len(table)))
        yield numbered.append_column("date", pa.repeat(chosen.version.day, len(table)))


def _fallback(chosen: ChosenVersion) -> Tables:
    return _ranked(chosen, FALLBACK_LIST)


def _ranked(chosen: ChosenVersion, file: str) -> Tables:
    from evenhand.registry.candidates import candidates_of, write_candidates

    registry, home = chosen.registry, chosen.registry.home
    with TemporaryDirectory() as scratch:
        if home.is_read_only and not stored_candidates(home, chosen.version.fingerprint):
            write_candidates(registry, chosen.number, chosen.version, folder := Path(scratch, "lists"))
        else:
            folder = candidates_of(registry, chosen.number, chosen.version)
        yield from map(ranked_rows, _batches(folder / file))


def _similar_users(chosen: ChosenVersion) -> Tables:
    from evenhand.training.scorers.vectors import similar_users

    lists = similar_users(chosen.load(with_blocklist=True), _table(chosen.sequences), chosen.k)
    return (ranked_rows(block, "similar_user_id") for block in lists)


def _item_vectors(chosen: ChosenVersion) -> Tables:
    from evenhand.training.scorers.vectors import item_table

    return item_table(chosen.load(with_blocklist=True))


def _user_vectors(chosen: ChosenVersion) -> Tables:
    from evenhand.training.scorers.vectors import user_table

    retriever = chosen.load(with_blocklist=True)
    return (user_table(retriever, users) for users in _table(chosen.sequences))


def _with_vectors(config: Config, chosen: ChosenVersion, is_named: bool) -> ChosenVersion:
    """A baseline that wins a day must not stop that day's exports, so they come from its run's first towers."""
    if chosen.version.recipe not in BASELINES:
        return chosen
    lack = f"Version {chosen.number} is `{chosen.version.recipe}`, which has no user vectors."
    registration = None if is_named else Run(config, chosen.version.day).find(Registration)
    for name, other in registration.versions.items() if registration else ():
        if other.version.recipe not in BASELINES:
            log.warning("%s These are from %s of the same run, which is version %d.", lack, name, other.number)
            return replace(chosen, number=other.number, version=other.version)
    raise UsageError(f"{lack} Name another with --model.")


def _table(folder: Path) -> Tables:
    return chain.from_iterable(map(_batches, parquet_files(folder)))


def _batches(file: Path) -> Tables:
    """At least one, so that an empty table still gives its columns."""
    parquet = pq.ParquetFile(file)
    yield parquet.schema_arrow.empty_table()
    yield from (pa.Table.from_batches([batch]) for batch in parquet.iter_batches(USERS_PER_BATCH))


def _iso(microseconds: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.strftime(microseconds.cast(pa.timestamp("us")), "%Y-%m-%dT%H:%M:%SZ")


OF_A_RUN = {
    "events": _events,
    "sequences": _sequences,
    "popularity": _popularity,
    "mutual-information": _mutual_information,
}
OF_TOWERS = {"similar-users": _similar_users, "item-vectors": _item_vectors, "user-vectors": _user_vectors}
OF_A_VERSION: dict[str, Callable[[ChosenVersion], Tables]] = {
    "candidates": _candidates,
    "fallback": _fallback,
    **OF_TOWERS,
}
