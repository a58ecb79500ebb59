"""Take users out of Parquet files, knowing only salted hashes of their ids. Imports no Spark."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..settings import as_id

# What stands between the fields of a line, and around a value in JSON or in a message.
BETWEEN_FIELDS, BETWEEN_WORDS = re.compile(r'[,;\t|"\n]'), re.compile(r"[,;|\"'\s:{}\[\]`]|\\[tn]")
ESCAPE = re.compile(r'\\+u([0-9a-fA-F]{4})|\\+(.)|"(")')
SHORTEST_GLUED = 3  # characters. A shorter id is part of almost any text, and there it names nobody


def hashed(salt: str, user: str, prefix: str = "") -> str:
    return hashlib.sha256(f"{salt}{prefix}{as_id(user)}".encode()).hexdigest()[:32]


@dataclass(frozen=True)
class UserFilter:
    salt: str
    hashes: frozenset[str]
    cells: tuple[tuple[str, str], ...]  # those of a converted row that hold users' ids, each with its ids' prefix
    lengths: tuple[int, ...] = ()  # of the ids, by which they are found where nothing sets them off
    # Converted rows that name a user outside those cells, each as its `row_cells` joined by commas.
    unreadable_rows: frozenset[str] = frozenset()
    row_cells: tuple[str, ...] = ()

    def among(self, ids: pa.Array, prefix: str = "") -> pa.Array:
        """Whether each id is a forgotten user's."""
        distinct = pc.unique(ids).drop_null().to_pylist()
        return pc.is_in(ids, pa.array([user for user in distinct if self._has(user, prefix)], ids.type))

    def is_named_in(self, text: str) -> bool:
        """However the text is damaged: the id may be quoted, escaped, or glued to what stands before or after it."""
        unescaped = ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[2] or found[3], text)
        spellings = {text, unquote(text), unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace")}
        prefixes = {prefix for _, prefix in self.cells}
        return any(
            self._has(part, prefix) for spelt in spellings for prefix in prefixes for part in self._parts(spelt, prefix)
        )

    def _parts(self, text: str, prefix: str) -> set[str]:
        """Its fields, its words, and whatever is as long as an id and begins or ends where a word does."""
        edges = {0, len(text), *(place for found in re.finditer(r"[\W_]", text) for place in found.span())}
        lengths = [length - len(prefix) for length in self.lengths if length - len(prefix) >= SHORTEST_GLUED]
        glued = (text[at : at + length] for edge in edges for length in lengths for at in (edge, max(0, edge - length)))
        return {*BETWEEN_FIELDS.split(text), *BETWEEN_WORDS.split(text), *glued}

    def _has(self, user: str, prefix: str) -> bool:
        return hashed(self.salt, user, prefix) in self.hashes

    def applied_to(self, table: pa.Table) -> pa.Table:
        """Without the users' rows. A line that could not be read stays, to be counted, but loses its text."""
        if marks := [self.among(*ids) for ids in self._ids(table)]:
            table = table.filter(pc.invert(reduce(pc.or_, marks)))
        if self.unreadable_rows:
            table = self._without_unreadable_rows(table)
        if "line" in table.column_names and table["line"].null_count < len(table):
            lines = [line and ("" if self.is_named_in(line) else line) for line in table["line"].to_pylist()]
            table = table.set_column(table.column_names.index("line"), "line", pa.array(lines, table["line"].type))
        return table

    def _without_unreadable_rows(self, table: pa.Table) -> pa.Table:
        cells = [pc.map_lookup(table["cells"], cell, "first").fill_null("") for cell in self.row_cells]
        is_named = pc.is_in(pc.binary_join_element_wise(*cells, ","), pa.array(sorted(self.unreadable_rows)))
        for name, value in {"cells": None, "line": "", "problem": "it named a forgotten user"}.items():
            blanked = pc.if_else(is_named, pa.scalar(value, table[name].type), table[name])
            table = table.set_column(table.column_names.index(name), name, blanked)
        return table

    def _ids(self, table: pa.Table) -> Iterable[tuple[pa.Array, str]]:
        if "user_id" in table.column_names:
            return [(table["user_id"], "")]
        if "cells" in table.column_names:
            return [(pc.map_lookup(table["cells"], cell, "first"), prefix) for cell, prefix in self.cells]
        return []

    def changes(self, file: Path) -> bool:
        parquet = pq.ParquetFile(file)
        columns = [name for name in parquet.schema_arrow.names if name in ("user_id", "cells", "line", "problem")]
        tables = (pa.Table.from_batches([batch]) for batch in parquet.iter_batches(columns=columns))
        return bool({*columns} - {"problem"}) and any(not self.applied_to(table).equals(table) for table in tables)

    def copy(self, source: Path, target: Path) -> None:
        parquet = pq.ParquetFile(source)
        with pq.ParquetWriter(target, parquet.schema_arrow, compression="zstd") as writer:
            for batch in parquet.iter_batches():
                writer.write_table(self.applied_to(pa.Table.from_batches([batch])).cast(parquet.schema_arrow))
