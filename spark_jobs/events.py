"""From converted rows to distinct events, and the facts about each day."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from . import cells
from .conversion import cell
from .settings import EventColumns, Outcome

SCHEMA = (
    "day date, user_id string, item_id string, time long, order string, outcome string, positive boolean, "
    "position int, random boolean"
)
IDENTITY = ["day", "user_id", "item_id", "time", "order", "outcome", "positive"]
RUNS_ON = "a quote is opened and never closed"


def parse_rows(rows: DataFrame, columns: EventColumns, timezone: str) -> DataFrame:
    """The event columns, with `source`, and for an unreadable row its `problem` and `line`."""
    text = F.lit(None).cast("string")
    used = [cell(name) for name in columns.columns().values()]
    is_blank = F.col("problem").isNull() & (F.concat_ws("", *used) == "")
    # Files that were joined with `cat` repeat their header.
    telling = columns.time or columns.item
    is_header = F.coalesce(F.lower(cell(telling)) == telling.strip().lower(), F.lit(False))
    time = F.lit(cells.EARLIEST_SECOND * 10**6)
    if columns.time:
        time = cells.microseconds(cell(columns.time), timezone, columns.time_format)
    read = rows.where(~is_blank & ~is_header).select(
        "source",
        "problem",
        F.coalesce("line", F.concat_ws(",", *[F.coalesce(value, F.lit("")) for value in used])).alias("line"),
        cells.identifier(cell(columns.user), columns.missing).alias("user_id"),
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
        .when(~has_time, _time_problem(columns))
        .when(F.col("item_id").isNull(), f"column `{columns.item}` holds no id")
    )
    return read.select(
        "source",
        problem.alias("problem"),
        F.when(problem.isNotNull(), F.col("line")).alias("line"),
        F.when(has_time, cells.day_of(F.col("time"), timezone)).alias("day"),
        *["user_id", "item_id", "time", "order", "outcome"],
        _is_positive(columns.outcome).alias("positive"),
        *["position", "random"],
    )


def day_of_row(columns: EventColumns, timezone: str) -> Column:
    """Of a converted row, or null if its time cannot be read."""
    time = cells.microseconds(cell(str(columns.time)), timezone, columns.time_format)
    return F.when(cells.is_plausible(time), cells.day_of(time, timezone))


def _time_problem(columns: EventColumns) -> str:
    if columns.time_format:
        return f"column `{columns.time}` does not match events.time_format ({columns.time_format})"
    return (
        f"column `{columns.time}` is not an ISO 8601 or epoch time between 1973 and 2100; "
        "for another spelling set events.time_format, such as '%d/%m/%Y %H:%M'"
    )


def _is_positive(rule: Outcome | None) -> Column:
    if rule is None:
        return F.lit(True)
    if rule.positive is None:
        matches = cells.number(F.col("outcome")) >= F.lit(rule.at_least)
    else:
        matches = F.col("outcome").isin(*[cells.outcome(F.lit(value.strip())) for value in rule.positive])
    return F.coalesce(matches, F.lit(False))


def row_counts(parsed: DataFrame) -> DataFrame:
    """One row per source, day and problem (either may be null): rows, example."""
    return parsed.groupBy("source", "day", "problem").agg(
        F.count("*").alias("rows"), F.min(F.substring("line", 1, 200)).alias("example")
    )


def distinct_events(events: DataFrame) -> DataFrame:
    """Rows equal in user, item, time, order and outcome are one event."""
    return events.groupBy(*IDENTITY).agg(F.min("position").alias("position"), F.max("random").alias("random"))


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
