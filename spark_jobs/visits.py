"""What each user was shown, visit by visit. A visit is a user's day, in runs of at most 50 rows."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from .sequences import event_order

ROWS_PER_VISIT = 50


def visit_rows(events: DataFrame) -> DataFrame:
    """Known users' events with `visit` (from 0 each day) and `turn` in it. What was clicked that day is no negative."""
    number = F.row_number().over(Window.partitionBy("user_id", "day").orderBy(*event_order(), "outcome")) - 1
    return (
        events.where(F.col("user_id").isNotNull())
        .repartition("user_id")
        .withColumn("is_liked", F.max("positive").over(Window.partitionBy("user_id", "day", "item_id")))
        .where(F.col("positive") | ~F.col("is_liked"))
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
        .agg(F.min("time").alias("since"), F.array_sort(F.collect_list(shown)).alias("shown"))
        .withColumn("age", F.row_number().over(Window.partitionBy("user_id").orderBy(F.desc("day"), F.desc("visit"))))
        .where(F.col("age") <= most_visits)
        .groupBy("user_id")
        .agg(F.array_sort(F.collect_list(F.struct("since", "visit", "shown"))).alias("visits"))
        .join(sequences, "user_id", "inner")
        .repartition(shards, "user_id")
        .sortWithinPartitions("user_id")
    )
