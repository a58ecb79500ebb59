"""Write a stored result as one CSV or Parquet file, a batch at a time."""

from collections.abc import Callable, Iterator
from datetime import date
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from evenhand.config import Config
from evenhand.errors import RunError, UsageError
from evenhand.facts import Version
from evenhand.home import parquet_files
from evenhand.run import Run
from evenhand.store import replacing

USERS_PER_BATCH = 20_000
WRITERS = {".csv": csv.CSVWriter, ".parquet": pq.ParquetWriter}

Tables = Iterator[pa.Table]


def export(config: Config, what: str, day: date | None, model: str | None, out: Path) -> int:
    """Returns the number of rows. `out` appears whole or not at all."""
    if out.suffix.lower() not in WRITERS:
        raise UsageError(f"--out must end in .csv or .parquet, and `{out.name}` does not.")
    if what in OF_A_VERSION:
        tables = OF_A_VERSION[what](config, *_version(config, day, model))
    elif model:
        raise UsageError(f"--model picks a model's candidates or fallback; `{what}` is the same for all.")
    elif what == "events":
        tables = _events(config, day)
    else:
        tables = OF_A_RUN[what](_run(config, day, what).folder(what))
    first, rows = next(tables), 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as draft, WRITERS[out.suffix.lower()](str(draft), first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows


def _run(config: Config, day: date | None, step: str) -> Run:
    """The named day's run, or the latest that has come as far as `step`."""
    if day:
        return Run(config, day)
    for run in (Run(config, one) for one in reversed(config.storage.run_days())):
        if run.stored(step):
            return run
    raise RunError(f"No run has a result of `{step}` yet. Start one with `evenhand run`.")


def _version(config: Config, day: date | None, model: str | None) -> tuple[int, Version]:
    from evenhand.registry import open_registry, registry_exists

    if day or model:
        return _run(config, day, "register").version(model)
    if registry_exists(config):
        with open_registry(config) as registry:
            if champion := registry.champion():
                return champion
    raise RunError("There is no champion yet. Make one with `evenhand run`.")


def _events(config: Config, day: date | None) -> Tables:
    from evenhand.intake import take_in

    ledger = take_in(config)
    day = day or _run(config, None, "ingest").day
    if day not in ledger.days:
        raise RunError(f"The log has no events on {day} ({config.timezone}). {ledger.describe_coverage()}")
    events = pq.read_table(config.storage.path(ledger.days[day].folder), partitioning=None)
    events = events.sort_by([(column, "ascending") for column in ("time", "user_id", "item_id", "positive")])
    yield events.select(["user_id", "item_id", "positive"]).add_column(2, "time", _iso(events["time"]))


def _sequences(folder: Path) -> Tables:
    for users in chain.from_iterable(map(_batches, parquet_files(folder / "shards"))):
        owners, positions = _unnest(users["items"])
        yield pa.table(
            {
                "user_id": users["user_id"].take(owners),
                "position": positions,
                "item_id": pc.list_flatten(users["items"]),
                "time": _iso(pc.list_flatten(users["times"])),
            }
        )


def _candidates(config: Config, number: int, version: Version) -> Tables:
    for users, table in _ranked(config, number, version, "users.parquet"):
        yield (
            table.add_column(0, "user_id", users["user_id"])
            .append_column("model_version", pa.repeat(number, len(table)))
            .append_column("date", pa.repeat(version.day, len(table)))
        )


def _fallback(config: Config, number: int, version: Version) -> Tables:
    return (table for _, table in _ranked(config, number, version, "fallback.parquet"))


def _ranked(config: Config, number: int, version: Version, file: str) -> Iterator[tuple[pa.Table, pa.Table]]:
    """A row for each listed item: the other columns of its list, and its item_id, rank and score."""
    from evenhand.candidates import candidates_of

    for lists in _batches(candidates_of(config, number, version) / file):
        owners, ranks = _unnest(lists["items"])
        ranked = {"item_id": pc.list_flatten(lists["items"]), "rank": ranks, "score": pc.list_flatten(lists["scores"])}
        yield lists.drop_columns(["items", "scores"]).take(owners), pa.table(ranked)


def _batches(file: Path) -> Tables:
    """At least one, so that an empty table still gives its columns."""
    parquet = pq.ParquetFile(file)
    yield parquet.schema_arrow.empty_table()
    yield from (pa.Table.from_batches([batch]) for batch in parquet.iter_batches(USERS_PER_BATCH))


def _unnest(lists: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """For each value, the index of its list and its place there, from 1."""
    owners = np.array(pc.list_parent_indices(lists), dtype=np.int64)
    return pa.array(owners), pa.array(np.arange(1, len(owners) + 1) - np.searchsorted(owners, owners))


def _iso(microseconds: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.strftime(microseconds.cast(pa.timestamp("us")), "%Y-%m-%dT%H:%M:%SZ")


OF_A_RUN: dict[str, Callable[[Path], Tables]] = {
    "sequences": _sequences,
    "popularity": lambda folder: _batches(*parquet_files(folder / "items")),
    "mutual-information": lambda folder: _batches(*parquet_files(folder / "pairs")),
}
OF_A_VERSION = {"candidates": _candidates, "fallback": _fallback}
