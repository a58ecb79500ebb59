"""Write a result as one CSV or Parquet file, a batch at a time."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from evenhand.errors import UsageError
from evenhand.storage.files import replacing

log = logging.getLogger(__name__)

WRITERS = {".csv": csv.CSVWriter, ".parquet": pq.ParquetWriter}
# What a spreadsheet would compute. A sign or an @ alone, as in -5 or @ann, starts nothing that could run.
FORMULA = r"^\s*(=|[-+@].*[(|!+*/&^=]|[-+][\d. ]+-[\d. -]+$)"

Tables = Iterator[pa.Table]


def require_table_file(out: Path) -> None:
    if out.suffix.lower() not in WRITERS:
        raise UsageError(f"--out must end in .csv or .parquet, and `{out.name}` does not.")


def write_tables(tables: Tables, out: Path) -> int:
    """Returns the number of rows. `out` appears whole or not at all."""
    if out.suffix.lower() == ".csv":
        tables = map(_with_vectors_as_text, _with_formulas_as_text(tables))
    first, rows = next(tables), 0
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as draft, WRITERS[out.suffix.lower()](str(draft), first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
    return rows


def _with_formulas_as_text(tables: Tables) -> Tables:
    changed = 0
    for table in tables:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for name, texts in columns.items():
            is_text = pa.types.is_string(texts.type) or pa.types.is_large_string(texts.type)
            if is_text and pc.any(pc.match_substring_regex(pc.unique(texts), FORMULA)).as_py():
                is_formula = pc.match_substring_regex(texts, FORMULA)
                columns[name] = pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
                changed += pc.sum(is_formula).as_py()
        yield pa.table(columns)
    if changed:
        log.warning(
            "%d value(s) would run as formulas in a spreadsheet, so each has a ' before it. Parquet keeps them exact",
            changed,
        )


def _with_vectors_as_text(table: pa.Table) -> pa.Table:
    """As `[0.1,0.2]`, which is JSON and what pgvector reads."""
    if "vector" not in table.column_names:
        return table
    entries = pc.binary_join(table["vector"].cast(pa.list_(pa.string())), ",")
    return table.drop_columns("vector").append_column("vector", pc.binary_join_element_wise("[", entries, "]", ""))


def unnest(lists: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """For each value, the index of its list and its place there, from 1."""
    owners = np.array(pc.list_parent_indices(lists), dtype=np.int64)
    return pa.array(owners), pa.array(np.arange(1, len(owners) + 1) - np.searchsorted(owners, owners))


def ranked_rows(lists: pa.Table, entry: str = "item_id") -> pa.Table:
    """A row for each of the `items` and `scores`: the other columns of its list, the entry, its rank and score."""
    owners, ranks = unnest(lists["items"])
    others = {name: lists[name].take(owners) for name in lists.column_names if name not in ("items", "scores")}
    return pa.table(
        others | {entry: pc.list_flatten(lists["items"]), "rank": ranks, "score": pc.list_flatten(lists["scores"])}
    )


def without_items(rows: pa.Table, items: list[str]) -> pa.Table:
    """Ranked rows of whole lists, less those of the items, with the ranks closed up."""
    is_kept = ~np.array(pc.is_in(rows["item_id"], pa.array(items)), dtype=bool)
    owners = np.cumsum(rows["rank"].to_numpy() == 1)[is_kept]
    ranks = np.arange(1, len(owners) + 1) - np.searchsorted(owners, owners)
    return rows.filter(is_kept).set_column(rows.column_names.index("rank"), "rank", pa.array(ranks))
