"""From a converted catalogue to one row per item."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from ..errors import DataError
from ..session import cached, write_parquet
from ..settings import LONGEST_ID, MOST_VALUES, EventColumns, Feature, ItemColumns
from . import cells
from .conversion import cell
from .events import RUNS_ON, TOO_LONG
from .formats import LIST_SEPARATOR

NUMBER_BINS = 10
TOTALS = ("total", "totals", "grand total")  # a spreadsheet's last row, which must not be offered as an item


def write_catalogue(
    rows: DataFrame, columns: ItemColumns, spelling: EventColumns, timezone: str, files: Mapping[str, str], folder: Path
) -> None:
    """item_id, available_from and available_until (days), and `features`: a sorted set of values a feature.

    Ids and times are spelt as in the log. `files` gives the name of each `source` for error messages.
    """

    def present(column: str) -> Column:
        return cells.identifier(cell(column), spelling.missing)

    def day(column: str | None) -> Column:
        if column is None:
            return F.lit(None).cast("date")
        return cells.day_of(cells.microseconds(present(column), timezone, spelling.time_format), timezone)

    used = [cell(name) for name in columns.columns().values()]
    is_blank = F.col("problem").isNull() & (F.concat_ws("", *used) == "")
    summed = {columns.id, *(feature.name for feature in columns.features if feature.kind == "number")}
    words = [cell(name) for name in columns.columns().values() if name not in summed]
    is_total = F.coalesce(F.lower(cell(columns.id)).isin(*TOTALS) & (F.concat_ws("", *words) == ""), F.lit(False))
    rows = rows.where(~is_blank & ~is_total & ~cells.is_header(cell(columns.id), columns.id))
    faults = [
        F.when(F.col("problem").isNotNull(), F.concat_ws(": ", "problem", "line")),
        F.when(present(columns.id).isNull(), F.concat_ws(" ", F.lit(f"a row has no `{columns.id}`:"), *used)),
        F.when(cell(columns.id).contains("\n"), RUNS_ON),
        F.when(F.length(cell(columns.id)) > LONGEST_ID, TOO_LONG),
    ]
    for feature in filter(lambda feature: feature.kind == "category", columns.features):
        message = F.concat(
            F.lit("item `"), cell(columns.id), F.lit(f"` has over {MOST_VALUES} `{feature.name}` values")
        )
        faults.append(F.when(F.size(_parts(feature)) > MOST_VALUES, message))
    readers = [(f.name, cells.number(present(f.name)), "a number") for f in columns.features if f.kind == "number"]
    for name in filter(None, [columns.available_from, columns.available_until]):
        readers.append((name, day(name), "an ISO 8601 or epoch time, and does not match events.time_format"))
    for name, value, kind in readers:
        message = F.concat(F.lit(f"column `{name}`: `"), cell(name), F.lit(f"` is not {kind}"))
        faults.append(F.when(present(name).isNotNull() & value.isNull(), message))
    if fault := rows.select("source", F.coalesce(*faults).alias("text")).dropna().first():
        raise DataError(f"{files[fault.source]}: {fault.text:.300}")

    items = rows.select(
        present(columns.id).alias("item_id"),
        day(columns.available_from).alias("available_from"),
        day(columns.available_until).alias("available_until"),
        *[_values(feature, spelling).alias(f"f{place}") for place, feature in enumerate(columns.features)],
    )
    with cached(items.repartition("item_id").distinct()) as distinct:  # one shuffle, for the next check too
        write_parquet(_binned(distinct, columns, files), folder)


def _binned(items: DataFrame, columns: ItemColumns, files: Mapping[str, str]) -> DataFrame:
    if clash := items.groupBy("item_id").count().where(F.col("count") > 1).orderBy("item_id").first():
        raise DataError(
            f"{', '.join(files.values())}: item `{clash.item_id}` is listed {clash['count']} times with "
            "different values. Keep one row for it."
        )
    fields = [
        _quantile_bin(items, f"f{place}") if feature.kind == "number" else F.col(f"f{place}")
        for place, feature in enumerate(columns.features)
    ]
    features = F.array(*fields).cast("array<array<string>>")
    return items.select("item_id", "available_from", "available_until", features.alias("features"))


def _values(feature: Feature, spelling: EventColumns) -> Column:
    if feature.kind == "number":
        return cells.number(cell(feature.name))
    named = F.transform(_parts(feature), lambda part: cells.identifier(F.trim(part), spelling.missing))
    return F.sort_array(F.array_distinct(F.array_compact(named)))


def _parts(feature: Feature) -> Column:
    separators = "|".join(re.escape(separator) for separator in (LIST_SEPARATOR, feature.split) if separator)
    return F.split(F.coalesce(cell(feature.name), F.lit("")), separators)


def _quantile_bin(items: DataFrame, column: str) -> Column:
    """The label of the value's decile, as a set of one or none. Tied edges merge their bins."""
    # Spark's exact percentile takes minutes on a million prices, and its approximate one depends on the partitions.
    values = items.select(column).dropna().toArrow()[column].to_numpy()
    edges = np.quantile(values, np.arange(1, NUMBER_BINS) / NUMBER_BINS).tolist() if len(values) else []
    below = sum(((F.col(column) > edge).cast("int") for edge in edges), F.lit(0))
    return F.array_compact(F.array(F.when(F.col(column).isNotNull(), F.concat(F.lit("q"), below))))


def require_overlap(items: DataFrame, events: DataFrame) -> None:
    """Refuse a catalogue that lists none of the log's items, as happens when their ids are spelt apart."""
    if events.join(items, "item_id", "left_semi").isEmpty():
        logged, listed = (
            [row.item_id for row in frame.select("item_id").distinct().orderBy("item_id").take(3)]
            for frame in (events, items)
        )
        raise DataError(
            f"No item of the log is in the catalogue. The log has ids like {logged}, and the catalogue "
            f"{listed}. Ids are compared as text; check events.item and items.id."
        )
