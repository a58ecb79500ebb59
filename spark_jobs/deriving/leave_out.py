"""Split a whole log for a benchmark: each user's last click is held out, once or twice."""

from collections.abc import Mapping

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from .counting import with_counted
from .holdout import item_weight
from .sequences import event_order


def leave_last_out(events: DataFrame) -> tuple[DataFrame, DataFrame]:
    """The events before each user's last click, and those clicks. A user with one click keeps everything."""
    user = Window.partitionBy("user_id")
    placed = (
        events.where(F.col("user_id").isNotNull())
        .withColumn("place", F.row_number().over(user.orderBy(*event_order(), "outcome")))
        .withColumn("last", F.max(F.when(F.col("positive"), F.col("place"))).over(user))
        .withColumn("cut", F.when(F.count_if("positive").over(user) > 1, F.col("last")))
    )
    is_held = F.col("place") == F.col("cut")
    # The impression that led to the held-out click would otherwise be learned as a negative.
    is_its_impression = ~F.col("positive") & F.max(is_held).over(Window.partitionBy("user_id", "day", "item_id"))
    is_earlier = F.col("cut").isNull() | ((F.col("place") < F.col("cut")) & ~is_its_impression)
    earlier = placed.withColumn("is_earlier", is_earlier).where("is_earlier").select(events.columns)
    anonymous = events.where(F.col("user_id").isNull())
    return earlier.unionByName(anonymous), placed.where(is_held).select(events.columns)


def held_out_users(
    held: DataFrame, sequences: DataFrame, floors: Mapping[str, int], shown: DataFrame | None = None
) -> DataFrame:
    """For each user of either: user_id, history, times, distinct targets, their weights (`clicks`) and `unclicked`.

    `held` has user_id, item_id and positive. Given the events that say what was `shown`, the targets also have
    weights by their items' `impressions` there.
    """
    pairs = held.groupBy("user_id", "item_id").agg(F.max("positive").alias("positive"))
    weights = pairs.where("positive").groupBy("item_id").agg(item_weight("clicks", floors, F.lit(True)).alias("clicks"))
    if shown is not None:
        by_impressions = (
            with_counted(shown)
            .groupBy("item_id")
            .agg(item_weight("impressions", floors, F.col("counted")).alias("impressions"))
        )
        weights = weights.join(by_impressions, "item_id", "left").fillna(1 / floors["impressions"])
    users = (
        pairs.join(weights, "item_id", "left")
        .groupBy("user_id")
        .agg(
            F.sort_array(F.collect_list(F.when(F.col("positive"), F.struct(*weights.columns)))).alias("clicked"),
            F.sort_array(F.collect_list(F.when(~F.col("positive"), F.col("item_id")))).alias("unclicked"),
        )
    )
    columns = {
        "history": F.col("items"),
        "times": F.col("times"),
        "targets": F.col("clicked.item_id"),
        **{kind: F.col(f"clicked.{kind}") for kind in weights.columns[1:]},
        "unclicked": F.col("unclicked"),
    }
    return users.join(sequences, "user_id", "full").select(
        "user_id", *(F.coalesce(column, F.array()).alias(name) for name, column in columns.items())
    )
