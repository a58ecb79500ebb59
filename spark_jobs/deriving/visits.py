"""What each user was shown, visit by visit. A visit is a user's day, in runs of at most 50 rows."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from .counting import is_within_weekly_limit
from .sequences import event_order

ROWS_PER_VISIT = 50
LONGEST_CLICK_DELAY = 30 * 60 * 10**6  # microseconds


def visit_rows(events: DataFrame) -> DataFrame:
    """Known users' events with `visit` (from 0 each day) and `turn` in it. What was clicked that day is no negative.

    Where a click is a row of its own, it takes the place of the impression just before it. Left where it is, it
    would always come late in the visit, and its place would give its label away.
    """
    item = Window.partitionBy("user_id", "day", "item_id")
    before = F.lag(F.struct("time", "order", "position", "positive")).over(item.orderBy("time", "positive", "order"))
    follows = (
        F.col("positive") & ~F.col("before.positive") & (F.col("time") - F.col("before.time") <= LONGEST_CLICK_DELAY)
    )
    moved = {
        name: F.when(follows, F.col(f"before.{name}")).otherwise(F.col(name)) for name in ("time", "order", "position")
    }
    number = F.row_number().over(Window.partitionBy("user_id", "day").orderBy(*event_order(), "outcome")) - 1
    return (
        events.where(F.col("user_id").isNotNull())
        .repartition("user_id")
        .withColumns({"is_liked": F.max("positive").over(item), "before": before})
        .withColumn("counted", is_within_weekly_limit())
        .where(F.col("counted") & (F.col("positive") | ~F.col("is_liked")))
        .withColumns(moved)
        .withColumn("number", number)
        .withColumns({"visit": F.floor(F.col("number") / ROWS_PER_VISIT), "turn": F.col("number") % ROWS_PER_VISIT})
    )


def visit_shards(events: DataFrame, sequences: DataFrame, most_visits: int, shards: int) -> DataFrame:
    """The users' sequences with their latest `visits`, in order: since, and `shown` (turn, item, place, clicked).

    The place is the logged position, or else the row's turn in the visit.
    """
    place = F.coalesce("position", "turn").alias("place")
    shown = F.struct("turn", F.col("item_id").alias("item"), place, F.col("positive").alias("clicked"))
    return (
        visit_rows(events)
        .groupBy("user_id", "day", "visit")
        .agg(F.min("time").alias("since"), F.sort_array(F.collect_list(shown)).alias("shown"))
        .withColumn("age", F.row_number().over(Window.partitionBy("user_id").orderBy(F.desc("day"), F.desc("visit"))))
        .where(F.col("age") <= most_visits)
        .groupBy("user_id")
        .agg(F.sort_array(F.collect_list(F.struct("since", "visit", "shown"))).alias("visits"))
        .join(sequences, "user_id", "inner")
        .repartition(shards, "user_id")
        .sortWithinPartitions("user_id")
    )
