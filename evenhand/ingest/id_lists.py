"""Read the users or items that a file lists."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.errors import UsageError
from evenhand.spark_jobs.errors import MissingColumnError
from evenhand.spark_jobs.reading.conversion import Conversion, convert
from evenhand.spark_jobs.reading.formats import LIST_SEPARATOR, format_of
from evenhand.spark_jobs.reading.text import read_text
from evenhand.spark_jobs.settings import as_id, column_key

MORE_THAN_AN_ID = re.compile(r"[,;|\t]|^[{\[]")  # in a line of a file without a header


def read_ids(file: Path, columns: Sequence[str]) -> list[str]:
    """From a table with one of the columns, in any format that a log may have, or else from one id a line."""
    if not file.is_file():
        raise UsageError(f"{file} is not a file.")
    if not file.stat().st_size:
        raise UsageError(f"{file} is empty, as a failed export would be. For an empty list, give it a header.")
    errors = []
    for column in columns:
        try:
            return _from_column(file, column)
        except MissingColumnError as error:
            errors.append(error)
    lines = [line.strip() for line in read_text(file).split("\n")] if format_of(file) == "delimited" else []
    if not lines or any(map(MORE_THAN_AN_ID.search, lines)):
        raise UsageError(
            f"{errors[0]} Give it that column, or one id on each line. Ids that hold a separator need the header."
        )
    return as_ids([line.strip('"') for line in lines])


def _from_column(file: Path, column: str) -> list[str]:
    with TemporaryDirectory() as scratch:
        convert(Conversion(file, target := Path(scratch, "ids.parquet"), "", {"ids": column}))
        table = pq.read_table(target)
    if broken := table["line"].drop_null().to_pylist():
        raise UsageError(f"{file} has a line that is not a row with the column `{column}`: {broken[0]!r:.200}.")
    cells = pc.map_lookup(table["cells"], column_key(column), "first")
    if cells.null_count and format_of(file) == "json":
        raise UsageError(f"{cells.null_count:,} of the {len(cells):,} objects in {file} have no `{column}`.")
    return as_ids([text for cell in cells.drop_null().to_pylist() for text in cell.split(LIST_SEPARATOR)])


def as_ids(texts: Sequence[str]) -> list[str]:
    return sorted(set(map(as_id, texts)) - {""})
