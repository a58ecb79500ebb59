"""Turn a user's file into Parquet that holds the wanted columns as text.

Every converted file has one schema, whatever its source: `source` (a label), `cells` (column to text), and
for a line that could not be split into columns, `line` and `problem`.
"""

import csv
import difflib
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from .errors import DataError, MissingColumnError
from .forgetting import UserFilter
from .settings import PADDING, column_key
from .text import read_text

SCHEMA = "source string, cells map<string, string>, line string, problem string"
LIST_SEPARATOR = "\x1f"  # joins the values of a Parquet or JSON list
HEADER_SEARCH_LINES = 30


@dataclass(frozen=True)
class Conversion:
    file: Path
    target: Path
    source: str
    columns: Mapping[str, str]  # by the setting that names each
    forgotten: UserFilter | None = None


def cell(column: str) -> Column:
    """A converted row's text in the named column, without the white space around it."""
    return F.btrim(F.col("cells")[column_key(column)], F.lit(PADDING))


def convert_all(spark: SparkSession, conversions: Sequence[Conversion]) -> None:
    """Convert each file on an executor, and raise the first file's error, if any."""
    context = spark.sparkContext
    tasks = context.parallelize(conversions, min(len(conversions), 2 * context.defaultParallelism))
    for error in tasks.map(attempt).collect():
        if error:
            raise error


def attempt(conversion: Conversion) -> DataError | None:
    # An exception raised here would reach the user wrapped in a Java stack trace.
    try:
        convert(conversion)
    except DataError as error:
        return error
    except (OSError, duckdb.Error, pa.ArrowException) as error:
        return DataError(f"{conversion.file} cannot be read: {str(error).splitlines()[0]}")
    return None


def convert(conversion: Conversion) -> None:
    suffixes = {suffix.lower() for suffix in conversion.file.suffixes}
    with TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as db:
        db.execute("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'")
        db.execute("CREATE TABLE broken (line VARCHAR, problem VARCHAR)")
        if suffixes & {".parquet", ".pq"}:
            values = _load_parquet(db, conversion)
        elif suffixes & {".jsonl", ".ndjson", ".json"}:
            values = _load_json_lines(db, conversion)
        else:
            values = _load_delimited(db, conversion, Path(scratch, "table.csv"))
        cells = ", ".join(f"{_literal(key)}: {value}" for key, value in values.items())
        source = _literal(conversion.source)
        db.sql(
            f"""
            SELECT {source} AS source, MAP {{{cells}}} AS cells, NULL AS line, NULL AS problem FROM records
            UNION ALL SELECT {source}, NULL, line, problem FROM broken
            """
        ).write_parquet(str(whole := Path(scratch, "whole.parquet")), compression="zstd")
        # Spark may run a task twice at once, and passes over hidden files.
        draft = conversion.target.with_name(f".{Path(scratch).name}")
        (conversion.forgotten.copy if conversion.forgotten else shutil.copyfile)(whole, draft)
        draft.replace(conversion.target)


# Each loader makes the relation `records`, and returns the SQL for each wanted column's text.


def _load_delimited(db: duckdb.DuckDBPyConnection, conversion: Conversion, scratch: Path) -> dict[str, str]:
    lines = read_text(conversion.file).split("\n", HEADER_SEARCH_LINES)
    if not "".join(lines[:HEADER_SEARCH_LINES]).strip() and len(lines) <= HEADER_SEARCH_LINES:
        return _no_records(db, conversion)
    names = [re.compile(rf"(?<!\w){re.escape(column_key(name))}(?!\w)") for name in conversion.columns.values()]
    # A title may stand above the header, which is the line that names most of the wanted columns.
    header = max(
        lines[:HEADER_SEARCH_LINES],
        key=lambda line: (sum(bool(name.search(line.casefold())) for name in names), bool(line.strip())),
    )
    above = lines.index(header)
    try:
        separator = csv.Sniffer().sniff(header, delimiters=",;\t|").delimiter
    except csv.Error:
        separator = ","  # a single column
    found = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
    places = _locate(conversion, found)
    scratch.write_text("\n".join(lines[above:]), encoding="utf-8")
    del lines
    db.execute(
        """
        CREATE TABLE records AS FROM read_csv(
            ?, columns = ?, delim = ?, auto_detect = false, header = true, quote = '"', escape = '"',
            store_rejects = true)
        """,
        [str(scratch), {f"c{place}": "VARCHAR" for place in range(len(found))}, separator],
    )
    # An open quote swallows the rows after it, so counting it as one bad row would hide their loss.
    swallowed = db.sql(
        "SELECT min(line) FROM reject_errors WHERE contains(trim(csv_line, chr(10)), chr(10))"
        " OR error_type = 'LINE SIZE OVER MAXIMUM'"
    ).fetchall()[0][0]
    if swallowed is not None:
        raise DataError(f"{conversion.file}, line {swallowed + above}: a quote is opened and never closed.")
    db.execute(
        """
        INSERT INTO broken SELECT any_value(csv_line), lower(min(error_type)::VARCHAR) FROM reject_errors
        WHERE trim(csv_line, ' ,;|' || chr(9) || chr(10)) <> '' GROUP BY line ORDER BY line
        """
    )
    return {key: f"c{place}" for key, place in places.items()}


def _load_json_lines(db: duckdb.DuckDBPyConnection, conversion: Conversion) -> dict[str, str]:
    db.register("lines", pa.table({"line": pa.array(read_text(conversion.file).split("\n"), pa.large_string())}))
    is_object = "json_valid(line) AND starts_with(ltrim(line), '{')"
    db.execute(
        f"""
        CREATE VIEW records AS FROM lines WHERE {is_object};
        INSERT INTO broken SELECT line, 'not a JSON object' FROM lines WHERE NOT ({is_object}) AND trim(line) <> ''
        """
    )
    keys = db.sql("SELECT DISTINCT unnest(json_keys(line)) AS name FROM records ORDER BY name").fetchall()
    found = [name for (name,) in keys]
    if not found:
        return {column_key(name): "NULL::VARCHAR" for name in conversion.columns.values()}
    values = {}
    for key, place in _locate(conversion, found).items():
        pointer = _literal("/" + found[place].replace("~", "~0").replace("/", "~1"))
        values[key] = (
            f"CASE WHEN json_type(line, {pointer}) = 'ARRAY' "
            f"THEN array_to_string(json_extract(line, {pointer})::VARCHAR[], {_literal(LIST_SEPARATOR)}) "
            f"ELSE json_extract_string(line, {pointer}) END"
        )
    return values


def _load_parquet(db: duckdb.DuckDBPyConnection, conversion: Conversion) -> dict[str, str]:
    file = pq.ParquetFile(conversion.file)
    found = file.schema_arrow.names
    places = _locate(conversion, found)
    # Spark and Hive write instants as INT96, which has no way to say that it is UTC.
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}
    schema = pa.schema([file.schema_arrow.field(place) for place in places.values()])
    db.register("records", pa.RecordBatchReader.from_batches(schema, file.iter_batches(columns=schema.names)))
    values = {}
    for key, field in zip(places, schema, strict=True):
        name = '"' + field.name.replace('"', '""') + '"'
        if pa.types.is_list(field.type) or pa.types.is_large_list(field.type):
            values[key] = f"array_to_string({name}, {_literal(LIST_SEPARATOR)})"
        else:
            values[key] = f"{name}::VARCHAR" + (" || 'Z'" if field.name in instants else "")
    return values


def _no_records(db: duckdb.DuckDBPyConnection, conversion: Conversion) -> dict[str, str]:
    db.execute("CREATE TABLE records (nothing_ VARCHAR)")
    return {column_key(name): "nothing_" for name in conversion.columns.values()}


def _locate(conversion: Conversion, found: Sequence[str]) -> dict[str, int]:
    """Where each wanted column stands among the file's."""
    keys = [column_key(name) for name in found]
    for setting, name in conversion.columns.items():
        if keys.count(column_key(name)) > 1:
            raise DataError(f"{conversion.file} has several columns named `{name}` ({setting}); keep one.")
        if column_key(name) not in keys:
            close = difflib.get_close_matches(column_key(name), keys, n=1)
            raise MissingColumnError(
                f"{conversion.file} has no column `{name}` ({setting}). "
                + (f"Did you mean `{close[0]}`? " if close else "")
                + f"Its columns are: {', '.join(map(ascii, found)):.400}."
            )
    return {column_key(name): keys.index(column_key(name)) for name in conversion.columns.values()}


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
