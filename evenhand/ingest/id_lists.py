"""Read the users or items that a file lists."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.errors import UsageError
from evenhand.spark_jobs.errors import MissingColumnError
from evenhand.spark_jobs.reading.conversion import Conversion, attempt
from evenhand.spark_jobs.reading.text import read_text
from evenhand.spark_jobs.settings import as_id, column_key


def read_ids(file: Path, columns: Sequence[str]) -> list[str]:
    """From a table with one of the columns, in any format that a log may have, or else from one id a line."""
    if not file.is_file():
        raise UsageError(f"{file} is not a file.")
    if not file.stat().st_size:
        raise UsageError(f"{file} is empty, as a failed export would be. For an empty list, give it a header.")
    with TemporaryDirectory() as scratch:
        target, errors = Path(scratch, "ids.parquet"), []
        for column in columns:
            error = attempt(Conversion(file, target, "", {"ids": column}))
            if error is None:
                table = pq.read_table(target)
                if broken := table["line"].drop_null().to_pylist():
                    raise UsageError(f"{file} has a line that does not fit its header: {broken[0]!r:.200}.")
                return as_ids(pc.map_lookup(table["cells"], column_key(column), "first").drop_null().to_pylist())
            if not isinstance(error, MissingColumnError):
                raise error
            errors.append(error)
    lines = [] if file.suffix.lower() in (".parquet", ".pq") else read_text(file).split("\n")
    if not lines or any(re.search(r"[,;\t]", line.strip()) for line in lines):
        raise UsageError(f"{errors[0]} Give it that column, or one id on each line.")
    return as_ids([line.strip().strip('"') for line in lines])


def as_ids(texts: Sequence[str]) -> list[str]:
    return sorted(set(map(as_id, texts)) - {""})
