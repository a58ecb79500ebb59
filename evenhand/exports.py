"""The rows of each export."""

from collections.abc import Callable
from datetime import date
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.blocklist import Blocklist
from evenhand.config import Config
from evenhand.errors import RunError, UsageError
from evenhand.facts import Version
from evenhand.home import parquet_files
from evenhand.locks import using
from evenhand.table_files import Tables, ranked_rows, require_table_file, unnest, without_items, write_tables
from evenhand.training.presets import POPULAR
from evenhand.versions import find_run, find_version, load_retriever

if TYPE_CHECKING:
    from evenhand.training.model import Model

USERS_PER_BATCH = 20_000


def export(config: Config, what: str, day: date | None, model: str | None, out: Path) -> int:
    """Returns the number of rows."""
    require_table_file(out)
    with using(config.storage):
        return write_tables(_tables(config, what, day, model), out)


def _tables(config: Config, what: str, day: date | None, model: str | None) -> Tables:
    if what in OF_A_VERSION:
        tables = OF_A_VERSION[what](config, *find_version(config, day, model))
        # A person may have moved the alias in MLflow, to a version from before an item was blocked.
        is_published = not model and what in ("candidates", "fallback")
        blocked = Blocklist.of(config.storage).items if is_published else []
        return (without_items(table, blocked) for table in tables) if blocked else tables
    if model:
        raise UsageError(f"--model does not apply to `{what}`, which is the same for every model.")
    return _events(config, day) if what == "events" else OF_A_RUN[what](find_run(config, day, what).folder(what))


def _events(config: Config, day: date | None) -> Tables:
    from evenhand.intake import take_in

    ledger = take_in(config)
    day = day or find_run(config, None, "ingest").day
    if day not in ledger.days:
        raise RunError(f"The log has no events on {day} ({config.timezone}). {ledger.describe_coverage()}")
    events = pq.read_table(config.storage.path(ledger.days[day].folder), partitioning=None)
    events = events.sort_by([(column, "ascending") for column in ("time", "user_id", "item_id", "positive")])
    yield events.select(["user_id", "item_id", "positive"]).add_column(2, "time", _iso(events["time"]))


def _sequences(folder: Path) -> Tables:
    for users in chain.from_iterable(map(_batches, parquet_files(folder / "shards"))):
        owners, positions = unnest(users["items"])
        yield pa.table(
            {
                "user_id": users["user_id"].take(owners),
                "position": positions,
                "item_id": pc.list_flatten(users["items"]),
                "time": _iso(pc.list_flatten(users["times"])),
            }
        )


def _candidates(config: Config, number: int, version: Version) -> Tables:
    for table in _ranked(config, number, version, "users.parquet"):
        numbered = table.append_column("model_version", pa.repeat(number, len(table)))
        yield numbered.append_column("date", pa.repeat(version.day, len(table)))


def _fallback(config: Config, number: int, version: Version) -> Tables:
    return _ranked(config, number, version, "fallback.parquet")


def _ranked(config: Config, number: int, version: Version, file: str) -> Tables:
    from evenhand.candidates import candidates_of

    return map(ranked_rows, _batches(candidates_of(config, number, version) / file))


def _similar_users(config: Config, number: int, version: Version) -> Tables:
    from evenhand.training.similar_users import similar_users

    lists = similar_users(_model(config, number, version), _users(config, version), config.candidates.k)
    return (ranked_rows(one, "similar_user_id") for one in lists)


def _item_vectors(config: Config, number: int, version: Version) -> Tables:
    from evenhand.training.vectors import item_table

    _require_vectors(number, version)
    return item_table(load_retriever(config, number, with_blocklist=True).ranker)


def _user_vectors(config: Config, number: int, version: Version) -> Tables:
    from evenhand.training.vectors import user_table

    model = _model(config, number, version)
    return (user_table(model, users) for users in _users(config, version))


def _model(config: Config, number: int, version: Version) -> "Model":
    from evenhand.training.devices import default_device
    from evenhand.training.model_files import load_model

    _require_vectors(number, version)
    return load_model(config.storage.path(version.weights), default_device())


def _require_vectors(number: int, version: Version) -> None:
    if version.recipe == POPULAR:
        raise UsageError(f"Version {number} is `{POPULAR}`, which has no user vectors. Name another with --model.")


def _users(config: Config, version: Version) -> Tables:
    return chain.from_iterable(map(_batches, parquet_files(config.storage.path(version.sequences))))


def _batches(file: Path) -> Tables:
    """At least one, so that an empty table still gives its columns."""
    parquet = pq.ParquetFile(file)
    yield parquet.schema_arrow.empty_table()
    yield from (pa.Table.from_batches([batch]) for batch in parquet.iter_batches(USERS_PER_BATCH))


def _iso(microseconds: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.strftime(microseconds.cast(pa.timestamp("us")), "%Y-%m-%dT%H:%M:%SZ")


OF_A_RUN: dict[str, Callable[[Path], Tables]] = {
    "sequences": _sequences,
    "popularity": lambda folder: _batches(*parquet_files(folder / "items")),
    "mutual-information": lambda folder: _batches(*parquet_files(folder / "pairs")),
}
OF_A_VERSION = {
    "candidates": _candidates,
    "fallback": _fallback,
    "similar-users": _similar_users,
    "item-vectors": _item_vectors,
    "user-vectors": _user_vectors,
}
