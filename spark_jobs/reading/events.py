"""From converted rows to distinct events, and the facts about each day."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ..settings import LONGEST_ID, EventColumns, Layout
from . import cells, conditions
from .conversion import cell

SCHEMA = (
    "day date, user_id string, item_id string, time long, order string, outcome string, positive boolean, "
    "position int, random boolean, follows boolean"
)
IDENTITY = ["day", "user_id", "item_id", "time", "order", "outcome", "positive"]
RUNS_ON = "a quote is opened and never closed"
TOO_LONG = f"an id is longer than {LONGEST_ID:,} characters"
LEFT_OUT = "left out by `where`"  # stands in the place of a problem, and is none


def parse_rows(rows: DataFrame, layout: Layout, timezone: str) -> DataFrame:
    """The event columns, with `source`, and for an unreadable row its `problem` and `line`."""
    columns, text = layout.rules, F.lit(None).cast("string")
    used = [cell(name) for name in columns.columns().values()]
    is_blank = F.col("problem").isNull() & (F.concat_ws("", *used) == "")
    is_header = cells.is_header(cell(columns.time or columns.item), columns.time or columns.item)
    users = [
        F.concat(F.lit(prefix), cells.identifier(cell(name), columns.missing)) for name, prefix in layout.user_columns()
    ]
    time = F.lit(cells.EARLIEST_SECOND * 10**6)
    if columns.time:
        time = cells.microseconds(cell(columns.time), timezone, columns.time_format)
    read = rows.where(~is_blank & ~is_header).select(
        "source",
        F.coalesce("problem", conditions.doubt(columns.where, columns.missing)).alias("problem"),
        conditions.passes(columns.where).alias("is_wanted"),
        F.coalesce("line", F.concat_ws(",", *[F.coalesce(value, F.lit("")) for value in used])).alias("line"),
        F.coalesce(*users).alias("user_id"),
        cells.identifier(cell(columns.item), columns.missing).alias("item_id"),
        time.alias("time"),
        (cells.identifier(cell(columns.order), columns.missing) if columns.order else text).alias("order"),
        (cells.outcome(cell(columns.outcome.column)) if columns.outcome else text).alias("outcome"),
        cells.number(cell(columns.position) if columns.position else text).try_cast("int").alias("position"),
        cells.outcome(cell(columns.random) if columns.random else text).eqNullSafe("1").alias("random"),
    )
    has_time = F.coalesce(cells.is_plausible(F.col("time")), F.lit(False))
    problem = (
        F.when(F.col("problem").isNotNull(), F.col("problem"))
        .when(F.col("line").contains("\n"), RUNS_ON)
        .when(~F.col("is_wanted"), LEFT_OUT)
        .when(~has_time, _time_problem(layout))
        .when(F.col("item_id").isNull(), f"column `{columns.item}` holds no id")
        .when(F.greatest(F.length("user_id"), F.length("item_id")) > LONGEST_ID, TOO_LONG)
    )
    return read.select(
        "source",
        problem.alias("problem"),
        F.when(problem.isNotNull(), F.col("line")).alias("line"),
        F.when(has_time, cells.day_of(F.col("time"), timezone)).alias("day"),
        *["user_id", "item_id", "time", "order", "outcome"],
        _is_positive(layout).alias("positive"),
        *["position", "random"],
    )


def day_of_row(columns: EventColumns, timezone: str) -> Column:
    """Of a converted row, or null if its time cannot be read."""
    time = cells.microseconds(cell(str(columns.time)), timezone, columns.time_format)
    return F.when(cells.is_plausible(time), cells.day_of(time, timezone))


def _time_problem(layout: Layout) -> str:
    columns, setting = layout.rules, f"{layout.section}.time_format"
    if columns.time_format:
        return f"column `{columns.time}` does not match {setting} ({columns.time_format})"
    return (
        f"column `{columns.time}` is not an ISO 8601 or epoch time between 1973 and 2100; "
        f"for another spelling set {setting}, such as '%d/%m/%Y %H:%M'"
    )


def _is_positive(layout: Layout) -> Column:
    rule = layout.rules.outcome
    if rule is None:
        return F.lit(layout.section == "events")
    if rule.positive is None:
        return F.coalesce(cells.number(F.col("outcome")) >= F.lit(rule.at_least), F.lit(False))
    return cells.is_among(F.col("outcome"), rule.positive)


def row_counts(parsed: DataFrame) -> DataFrame:
    """One row per source, day and problem (either may be null): rows, example."""
    return parsed.groupBy("source", "day", "problem").agg(
        F.count("*").alias("rows"), F.min(F.substring("line", 1, 200)).alias("example")
    )


def distinct_events(events: DataFrame, has_two_tables: bool = False) -> DataFrame:
    """Rows equal in user, item, time, order and outcome are one event.

    With two tables, a click `follows` any impression of its user, item and day. The two are then one exposure, and
    the click is random if that was.
    """
    rows = events.repartition("day", "user_id", "item_id") if has_two_tables else events  # one shuffle for both
    rows = rows.groupBy(*IDENTITY).agg(F.min("position").alias("position"), F.max("random").alias("random"))
    if not has_two_tables:
        return rows.withColumn("follows", F.lit(False))
    shown = F.max(F.when(~F.col("positive"), F.col("random"))).over(Window.partitionBy("day", "user_id", "item_id"))
    follows = F.col("positive") & shown.isNotNull()
    return rows.withColumns({"follows": follows, "random": F.col("random") | (follows & shown)})


def impression_count(among: Column | None = None) -> Column:
    """How often an item was shown, as an aggregate. A click that `follows` its own impression is no second one."""
    is_impression = ~F.col("follows").eqNullSafe(True)
    return F.count_if(is_impression if among is None else is_impression & among)


def day_facts(events: DataFrame) -> DataFrame:
    """One row per day, in one pass: events, clicks, anonymous, user_clicks, last_time and a digest."""
    # A sum does not depend on the order of rows. JSON keeps a null from looking like its neighbour.
    row_hash = F.xxhash64(F.to_json(F.struct(*IDENTITY, "position", "random"))).cast("decimal(38,0)")
    return events.groupBy("day").agg(
        F.count("*").alias("events"),
        F.count_if("positive").alias("clicks"),
        F.count_if(F.col("user_id").isNull()).alias("anonymous"),
        F.count_if(F.col("positive") & F.col("user_id").isNotNull()).alias("user_clicks"),
        F.max("time").alias("last_time"),
        F.sum(row_hash).cast("string").alias("digest"),
    )


def commonest_outcomes(events: DataFrame) -> list[str]:
    counts = events.groupBy("outcome").count().orderBy(F.desc("count"), "outcome")
    return [row.outcome or "" for row in counts.take(10)]


def rows_lost(earlier: DataFrame, later: DataFrame) -> int:
    """How many events of one parsed file another lacks."""
    return earlier.where(F.col("problem").isNull()).select(IDENTITY).subtract(later.select(IDENTITY)).count()
