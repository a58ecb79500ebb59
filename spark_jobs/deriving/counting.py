"""Which events count for popularity and in training, so that one account or a flood of rows buys neither."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

CLICKS_A_WEEK = 3  # of one user on one item. That spares a weekly shopper, and a visitor who looks twice
SHOWN_PER_CLICK = 10  # each limit on unclicked impressions is so many times that on clicks
WEEK = 7 * 86_400 * 10**6  # microseconds


def is_within_weekly_limit() -> Column:
    """For a known user's event. The first ones count, so a later one never changes what an earlier day was worth."""
    same = Window.partitionBy("user_id", "item_id", "positive", F.floor(F.col("time") / WEEK))
    return F.row_number().over(same.orderBy("time", "order", "outcome")) <= _limit(F.lit(CLICKS_A_WEEK))


def with_counted(events: DataFrame) -> DataFrame:
    """The events, with whether each is `counted`.

    Anonymous clicks cannot be told apart, so on each day an item has at most one more of them than it has known users.
    """
    known, keys = events.where(F.col("user_id").isNotNull()), ["item_id", "day", "positive"]
    users = known.groupBy(*keys).agg(F.count_distinct("user_id").alias("users"))
    # By hash, so that those which count are spread over the day as all of them are.
    turn = F.row_number().over(Window.partitionBy(*keys).orderBy(F.xxhash64("time"), "order", "outcome"))
    anonymous = (
        events.where(F.col("user_id").isNull())
        .join(users, keys, "left")
        .withColumn("counted", turn <= _limit(1 + F.coalesce("users", F.lit(0))))
        .drop("users")
    )
    return known.withColumn("counted", is_within_weekly_limit()).unionByName(anonymous)


def _limit(on_clicks: Column) -> Column:
    return on_clicks * F.when(F.col("positive"), 1).otherwise(SHOWN_PER_CLICK)
