"""Read a file with a row for each user and item as ranked lists."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from evenhand.config.log import Events
from evenhand.errors import UsageError
from evenhand.spark_jobs.reading.conversion import Conversion, convert
from evenhand.spark_jobs.reading.formats import read_columns
from evenhand.spark_jobs.settings import WHOLE_NUMBER, column_key

ROWS = """
    CREATE TABLE entries AS SELECT line,
        nullif(regexp_replace(cells[$user], $whole, '\\1'), '') AS user_id,
        nullif(regexp_replace(cells[$item], $whole, '\\1'), '') AS item_id,
        coalesce(cells[$order], '') AS written, $sign * try_cast(cells[$order] AS DOUBLE) AS place
    FROM read_parquet($file) WHERE line IS NOT NULL OR concat(cells[$user], cells[$item], cells[$order]) != ''
"""
FAULTS = {
    "SELECT line FROM entries WHERE line IS NOT NULL": "has a line that is not a row of its columns: {!r:.200}",
    "SELECT coalesce(user_id, ''), coalesce(item_id, '') FROM entries WHERE user_id IS NULL OR item_id IS NULL": (
        "has a row without both ids: the user {!r:.80} and the item {!r:.80}"
    ),
    "SELECT written, user_id FROM entries WHERE NOT coalesce(isfinite(place), false)": (
        "has {!r:.80} where the user {!r:.80} needs a number"
    ),
}
SHARED_RANK = """
    SELECT user_id, min(written) FROM entries GROUP BY user_id, place HAVING count(DISTINCT item_id) > 1 ORDER BY ALL
"""
LISTS = """
    SELECT user_id, list(item_id ORDER BY place, hash(item_id)) AS items
    FROM (SELECT user_id, item_id, min(place) AS place FROM entries GROUP BY ALL) GROUP BY user_id
"""


def read_lists(file: Path, events: Events) -> pa.Table:
    """user_id and `items`, best first. The ids' columns may be named as in an export, or as in the log."""
    if not file.is_file():
        raise UsageError(f"{file} is not a file.")
    names = {"user": ["user_id", *events.user], "item": ["item_id", events.item], "order": ["rank", "score"]}
    present = set(map(column_key, read_columns(file, [name for own in names.values() for name in own], rows=0)))
    columns = {role: _first_of(own, present, file) for role, own in names.items()}
    is_ranked = columns["order"] == "rank"
    with TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as db:
        convert(Conversion(file, text := Path(scratch, "lists.parquet"), "", columns))
        db.execute(ROWS, columns | {"whole": WHOLE_NUMBER, "sign": 1 if is_ranked else -1, "file": str(text)})
        for query, fault in FAULTS.items():
            for found in db.sql(query).limit(1).fetchall():
                raise UsageError(f"{file} {fault.format(*found)}.")
        for found in db.sql(SHARED_RANK).limit(1).fetchall() if is_ranked else ():
            raise UsageError(
                f"{file} gives the user {found[0]!r:.80} several items at rank {found[1]}. A user has one list."
            )
        lists = db.sql(LISTS).to_arrow_table()
    if not len(lists):
        raise UsageError(f"{file} has no row below its header.")
    return lists


def _first_of(names: Sequence[str], present: set[str], file: Path) -> str:
    if found := next((key for key in map(column_key, names) if key in present), None):
        return found
    wanted = " or ".join(f"`{name}`" for name in dict.fromkeys(names))
    raise UsageError(f"{file} has no column {wanted}. It needs a row for each user and item, with its rank or score.")
