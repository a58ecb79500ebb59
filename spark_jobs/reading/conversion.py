"""Turn a user's file into Parquet that holds the wanted columns as text.

Every converted file has one schema, whatever its source: `source` (a label), `cells` (column to trimmed text),
and for a line that could not be split into columns, `line` and `problem`.
"""

import difflib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from ..errors import DataError, MissingColumnError
from ..settings import PADDING, column_key
from .forgetting import UserFilter
from .formats import literal, opened

SCHEMA = "source string, cells map<string, string>, line string, problem string"


@dataclass(frozen=True)
class Conversion:
    file: Path
    target: Path
    source: str
    columns: Mapping[str, str]  # by the setting that names each
    forgotten: UserFilter | None = None


def cell(column: str) -> Column:
    """A converted row's text in the named column."""
    return F.col("cells")[column_key(column)]


def convert_all(spark: SparkSession, conversions: Sequence[Conversion]) -> None:
    """Convert each file on an executor, and raise the first file's error, if any."""
    context = spark.sparkContext
    tasks = context.parallelize(conversions, min(len(conversions), 2 * context.defaultParallelism))
    for error in tasks.map(attempt).collect():
        if error:
            raise error


def attempt(conversion: Conversion) -> DataError | OSError | None:
    # An exception raised here would reach the user wrapped in a Java stack trace.
    try:
        convert(conversion)
    except (DataError, OSError) as error:
        return error
    return None


def convert(conversion: Conversion) -> None:
    with opened(conversion.file, list(conversion.columns.values())) as file:
        values = {column_key(name): "NULL::VARCHAR" for name in conversion.columns.values()}
        if file.columns:
            places = _locate(conversion, [name for name, _ in file.columns])
            values = {key: file.columns[place][1] for key, place in places.items()}
        cells = ", ".join(f"{literal(key)}: trim({value}, {literal(PADDING)})" for key, value in values.items())
        source = literal(conversion.source)
        file.db.sql(
            f"""
            SELECT {source} AS source, MAP {{{cells}}} AS cells, NULL AS line, NULL AS problem FROM records
            UNION ALL SELECT {source}, NULL, line, problem FROM broken
            """
        ).write_parquet(str(whole := file.scratch / "whole.parquet"), compression="zstd")
        # Spark may run a task twice at once, and passes over hidden files.
        draft = conversion.target.with_name(f".{file.scratch.name}")
        (conversion.forgotten.copy if conversion.forgotten else shutil.copyfile)(whole, draft)
        draft.replace(conversion.target)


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
                + f"Its columns are: {', '.join(map(repr, found)):.400}."
            )
    return {column_key(name): keys.index(column_key(name)) for name in conversion.columns.values()}
