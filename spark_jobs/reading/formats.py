"""Open a user's file in DuckDB, whatever its format. Imports no Spark."""

import csv
import errno
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal
from urllib.parse import unquote

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import DataError
from ..settings import LONGEST_LINE, column_key
from .text import read_text

LIST_SEPARATOR = "\x1f"  # joins the values of a Parquet or JSON list
HEADER_SEARCH_LINES = 30
NOT_TEXT = {".xls", ".xlsx", ".ods", ".numbers", ".zip", ".xz", ".7z", ".tar", ".avro", ".orc", ".feather", ".pkl"}
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Column = tuple[str, str]  # a name, and the SQL for its text
Database = duckdb.DuckDBPyConnection


@dataclass(frozen=True)
class OpenFile:
    """`db` has the relation `records`, and `broken` for the lines that could not be split into columns."""

    db: Database
    columns: Sequence[Column]  # none if the file holds nothing
    scratch: Path


def format_of(file: Path) -> Literal["parquet", "json", "delimited"]:
    suffixes = {suffix.lower() for suffix in file.suffixes}
    if suffixes & {".parquet", ".pq"}:
        return "parquet"
    return "json" if suffixes & {".jsonl", ".ndjson", ".json"} else "delimited"


@contextmanager
def opened(file: Path, expected: Sequence[str]) -> Iterator[OpenFile]:
    """Only the `expected` columns need be readable. Their names also tell a header from a title above it."""
    if file.suffix.lower() in NOT_TEXT:
        raise DataError(f"{file} is in a format that cannot be read. Save it as CSV, JSON Lines or Parquet.")
    try:
        with TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as db:
            db.execute("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; SET memory_limit = '2GB'")
            db.execute("CREATE TABLE broken (line VARCHAR, problem VARCHAR)")
            if format_of(file) == "parquet":
                columns = _load_parquet(db, file, expected)
            elif format_of(file) == "json":
                columns = _load_json(db, file)
            else:
                columns = _load_delimited(db, file, expected, Path(scratch, "table.csv"))
            own = {column_key(name) for name, _ in columns}
            inherited = [(key, literal(value)) for key, value in partition_values(file).items() if key not in own]
            yield OpenFile(db, [*columns, *inherited] if columns else [], Path(scratch))
    except (OSError, csv.Error, duckdb.Error, pa.ArrowException) as error:
        cause = str(error).splitlines()[0]
        if any(os.strerror(code) in cause for code in NO_ROOM):  # no fault of the file's, so a retry may succeed
            raise OSError(f"There is no room to convert {file}: {cause}") from error
        raise DataError(f"{file} cannot be read: {cause}") from error


def read_columns(file: Path, expected: Sequence[str], rows: int | None = None) -> dict[str, list[str | None]]:
    """The text of those of the expected columns that the file has, by their names there."""
    with opened(file, expected) as found:
        keys = set(map(column_key, expected))
        columns = {name: text for name, text in found.columns if column_key(name) in keys}
        if not columns:
            return {}
        table = found.db.execute(f"SELECT {', '.join(columns.values())} FROM records LIMIT ?", [rows]).fetchall()
    return {name: [row[place] for row in table] for place, name in enumerate(columns)}


def partition_values(file: Path) -> dict[str, str]:
    """The columns that Hive-style folders such as `dt=2026-03-01` stand for."""
    pairs = [unquote(folder).partition("=") for folder in file.parent.parts if "=" in folder]
    return {column_key(key): value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, value in pairs}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _load_delimited(db: Database, file: Path, expected: Sequence[str], scratch: Path) -> list[Column]:
    lines = read_text(file).split("\n", HEADER_SEARCH_LINES)
    top = lines[:HEADER_SEARCH_LINES]
    _require_short(file, top)
    if not any(map(str.strip, lines)):
        db.execute("CREATE TABLE records (nothing_ VARCHAR)")
        return []
    names = [re.compile(rf"(?<!\w){re.escape(column_key(name))}(?!\w)") for name in expected]
    header = max(top, key=lambda line: (sum(bool(name.search(line.casefold())) for name in names), bool(line.strip())))
    above = lines.index(header)
    try:
        separator = csv.Sniffer().sniff(header[:4096], delimiters=",;\t|").delimiter
    except csv.Error:
        separator = ","  # a single column
    found = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
    scratch.write_text("\n".join(lines[above:]), encoding="utf-8")
    del lines
    db.execute(
        """
        CREATE TABLE records AS FROM read_csv(
            ?, columns = ?, delim = ?, max_line_size = ?, auto_detect = false, header = true, quote = '"',
            escape = '"', store_rejects = true)
        """,
        [str(scratch), {f"c{place}": "VARCHAR" for place in range(len(found))}, separator, LONGEST_LINE],
    )
    # An open quote swallows the rows after it, so counting it as one bad row would hide their loss.
    lost = db.sql(
        "SELECT line, contains(trim(csv_line, chr(10)), chr(10)) AS runs_on FROM reject_errors"
        " WHERE runs_on OR error_type = 'LINE SIZE OVER MAXIMUM' ORDER BY line LIMIT 1"
    ).fetchall()
    for line, runs_on in lost:
        fault = "a quote is opened and never closed" if runs_on else f"it is longer than {LONGEST_LINE:,} bytes"
        raise DataError(f"{file}, line {line + above}: {fault}.")
    db.execute(
        """
        INSERT INTO broken SELECT any_value(csv_line), lower(min(error_type)::VARCHAR) FROM reject_errors
        WHERE trim(csv_line, ' ,;|' || chr(9) || chr(10)) <> '' GROUP BY line ORDER BY line
        """
    )
    return [(name, f"c{place}") for place, name in enumerate(found)]


def _require_short(file: Path, lines: Sequence[str]) -> None:
    if long := next((place for place, line in enumerate(lines, start=1) if len(line) > LONGEST_LINE), None):
        raise DataError(f"{file}, line {long}: it is longer than {LONGEST_LINE:,} bytes.")


def _load_json(db: Database, file: Path) -> list[Column]:
    """An object on each line, or one array of them."""
    text = read_text(file)
    if text.lstrip().startswith("["):
        db.execute("CREATE TABLE lines AS SELECT unnest(json_extract(?, '$[*]'))::VARCHAR AS line", [text])
    else:
        _require_short(file, lines := text.split("\n"))
        db.register("lines", pa.table({"line": pa.array(lines, pa.large_string())}))
    is_object = "json_valid(line) AND starts_with(ltrim(line, ' ' || chr(9)), '{')"
    db.execute(
        f"""
        CREATE VIEW records AS FROM lines WHERE {is_object};
        INSERT INTO broken SELECT line, 'not a JSON object' FROM lines WHERE NOT ({is_object}) AND trim(line) <> ''
        """
    )

    def text_at(path: tuple[str, ...]) -> str:
        pointer = literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))
        return (
            f"CASE WHEN json_type(line, {pointer}) = 'ARRAY' "
            f"THEN array_to_string(json_extract(line, {pointer})::VARCHAR[], {literal(LIST_SEPARATOR)}) "
            f"ELSE json_extract_string(line, {pointer}) END"
        )

    shapes = db.sql("SELECT DISTINCT json_structure(line) FROM records").fetchall()
    paths = {path for (shape,) in shapes for path, _ in _leaves(json.loads(shape), _json_fields)}
    return [(".".join(path), text_at(path)) for path in sorted(paths)]


def _load_parquet(db: Database, file: Path, expected: Sequence[str]) -> list[Column]:
    parquet = pq.ParquetFile(file)
    # Spark and Hive write instants as INT96, which has no way to say that it is UTC.
    instants = {column.path for column in parquet.schema if column.physical_type == "INT96"}
    leaves, keys = list(_leaves(pa.struct(parquet.schema_arrow), _arrow_fields)), set(map(column_key, expected))
    needed = {path[0] for path, _ in leaves if column_key(".".join(path)) in keys} or parquet.schema_arrow.names[:1]
    schema = pa.schema([field for field in parquet.schema_arrow if field.name in needed])
    db.register("records", pa.RecordBatchReader.from_batches(schema, parquet.iter_batches(columns=schema.names)))
    columns = []
    for path, kind in leaves:
        name, quoted = ".".join(path), "records." + ".".join('"' + key.replace('"', '""') + '"' for key in path)
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            columns.append((name, f"array_to_string({quoted}, {literal(LIST_SEPARATOR)})"))
        else:
            columns.append((name, f"{quoted}::VARCHAR" + " || 'Z'" * (name in instants)))
    return columns


def _json_fields(shape: Any) -> list[tuple[str, Any]]:
    return list(shape.items()) if isinstance(shape, dict) else []


def _arrow_fields(kind: pa.DataType) -> list[tuple[str, Any]]:
    return [(field.name, field.type) for field in kind] if pa.types.is_struct(kind) else []


def _leaves(node: Any, fields: Callable[[Any], list[tuple[str, Any]]]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, inner in fields(node):
        yield from [((key, *path), leaf) for path, leaf in _leaves(inner, fields)] or [((key,), inner)]
