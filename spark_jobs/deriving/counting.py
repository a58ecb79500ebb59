"""Which clicks count for popularity and as training targets, so that one account or a flood of rows buys neither."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

CLICKS_A_WEEK = 3  # of one user on one item. That spares a weekly shopper, and a visitor who looks twice
WEEK = 7 * 86_400 * 10**6  # microseconds


def is_within_weekly_limit() -> Column:
    """For a known user's event. The first clicks count, so a later one never changes what an earlier day was worth."""
    same = Window.partitionBy("user_id", "item_id", "positive", F.floor(F.col("time") / WEEK))
    return ~F.col("positive") | (F.row_number().over(same.orderBy("time", "order", "outcome")) <= CLICKS_A_WEEK)


def with_counted(events: DataFrame) -> DataFrame:
    """The events, with whether each is `counted`. Unclicked impressions always are.

    Anonymous clicks cannot be told apart, so on each day an item has at most one more of them than it has known users.
    """
    is_anonymous_click = F.col("user_id").isNull() & F.col("positive")
    known = events.where(F.col("user_id").isNotNull())
    users = known.where("positive").groupBy("item_id", "day").agg(F.count_distinct("user_id").alias("users"))
    # By hash, so that those which count are spread over the day as all of them are.
    turn = F.row_number().over(Window.partitionBy("item_id", "day").orderBy(F.xxhash64("time"), "order", "outcome"))
    anonymous = (
        events.where(is_anonymous_click)
        .join(users, ["item_id", "day"], "left")
        .withColumn("counted", turn <= 1 + F.coalesce("users", F.lit(0)))
        .drop("users")
    )
    return (
        known.withColumn("counted", is_within_weekly_limit())
        .unionByName(anonymous)
        .unionByName(events.where(F.col("user_id").isNull() & ~F.col("positive")).withColumn("counted", F.lit(True)))
    )
