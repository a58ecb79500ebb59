"""Each user's clicks in order, with a limit on how much one user can weigh."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ..reading import cells
from .counting import is_within_weekly_limit

EVENTS_PER_SHARD = 4_000_000


def event_order() -> list[Column]:
    """Time, then the order column, then a hash: breaking ties by item id would plant a false pattern."""
    return [
        F.col("time"),
        cells.number(F.col("order")).alias("order_number"),
        F.col("order"),
        F.xxhash64("user_id", "item_id", "time").alias("tie"),
    ]


def heavy_users(events: DataFrame, limit: int) -> DataFrame:
    """user_id and clicks of those with more than `limit` clicks."""
    clicks = events.where(F.col("positive") & F.col("user_id").isNotNull())
    return clicks.groupBy("user_id").agg(F.count("*").alias("clicks")).where(F.col("clicks") > limit)


def cap_clicks(events: DataFrame, heavy: DataFrame, limit: int) -> DataFrame:
    """A heavy user keeps one click an item, the latest, for the `limit` items clicked last.

    Keeping simply the last `limit` clicks would still let a robot crown the item that it repeats.
    """
    marked = events.join(F.broadcast(heavy.select("user_id", F.lit(True).alias("heavy"))), "user_id", "left")
    is_capped = F.col("heavy").isNotNull() & F.col("positive")
    newest_first = F.struct(*event_order(), F.col("outcome")).desc()
    kept = (
        marked.where(is_capped)
        .withColumn("repeat", F.row_number().over(Window.partitionBy("user_id", "item_id").orderBy(newest_first)))
        .where(F.col("repeat") == 1)
        .withColumn("age", F.row_number().over(Window.partitionBy("user_id").orderBy(newest_first)))
        .where(F.col("age") <= limit)
    )
    return marked.where(~is_capped).select(events.columns).unionByName(kept.select(events.columns))


def user_draw() -> Column:
    """A stable, uniform, non-negative number for each user, from which samples and splits are made."""
    return F.shiftrightunsigned(F.xxhash64("user_id"), 1)


def click_sequences(events: DataFrame, shards: int) -> DataFrame:
    """A row for each user, in `shards` sorted partitions: user_id, draw, and items, times and counted, oldest first."""
    click = F.when(F.col("positive"), F.struct(*event_order(), F.col("item_id"), F.col("counted")))
    return (
        events.where(F.col("user_id").isNotNull())
        .repartition(shards, "user_id")
        .withColumn("counted", is_within_weekly_limit())
        .groupBy("user_id")
        .agg(F.sort_array(F.collect_list(click)).alias("clicks"))
        .select(
            "user_id",
            user_draw().alias("draw"),
            F.col("clicks.item_id").alias("items"),
            F.col("clicks.time").alias("times"),
            F.col("clicks.counted").alias("counted"),
        )
        .sortWithinPartitions("user_id")
    )
