"""What a day's events are made of, beside the days before it."""

from collections.abc import Mapping, Sequence
from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def content_counts(
    events: DataFrame, earlier: DataFrame, items: DataFrame | None, since: Mapping[date, date]
) -> DataFrame:
    """For each day of the `events`, and for its clicks and its other rows apart (`positive`), counts of distinct pairs.

    A pair is a user and an item, with all anonymous rows as one user, so no count grows by repetition. The columns
    are pairs, listed_pairs (on the catalogue's `items`), known_pairs (listed, or seen before), top_item_pairs,
    top_user_pairs, users, and returning_users (seen before). Seen is in `earlier`, from the day's entry in `since`.
    """
    pairs = events.select("day", "positive", "user_id", "item_id").distinct()
    first = F.create_map(*(F.lit(day) for entry in since.items() for day in entry))[F.col("day")]

    def by(key: str) -> DataFrame:
        seen = earlier.groupBy(key).agg(F.collect_set("day").alias("seen"))
        is_old = F.exists("seen", lambda other: (other >= first) & (other < F.col("day")))
        counts = pairs.where(F.col(key).isNotNull()).groupBy("day", "positive", key).agg(F.count("*").alias("pairs"))
        return counts.join(seen, key, "left").withColumn("is_old", F.coalesce(is_old, F.lit(False)))

    by_item = by("item_id")
    if items is None:
        by_item = by_item.withColumn("is_listed", F.lit(False))
    else:
        by_item = by_item.join(items.select("item_id", F.lit(True).alias("is_listed")), "item_id", "left")
    of_items = by_item.groupBy("day", "positive").agg(
        F.sum("pairs").alias("pairs"),
        F.sum(F.when(F.col("is_listed"), F.col("pairs"))).alias("listed_pairs"),
        F.sum(F.when(F.col("is_listed") | F.col("is_old"), F.col("pairs"))).alias("known_pairs"),
        F.max("pairs").alias("top_item_pairs"),
    )
    of_users = (
        by("user_id")
        .groupBy("day", "positive")
        .agg(
            F.count("*").alias("users"),
            F.count_if("is_old").alias("returning_users"),
            F.max("pairs").alias("top_user_pairs"),
        )
    )
    return of_items.join(of_users, ["day", "positive"], "left").fillna(0)


def available_counts(items: DataFrame, days: Sequence[date]) -> list[int]:
    """How many of the catalogue's items are available on each of the days."""
    periods = items.groupBy("available_from", "available_until").count().collect()
    return [sum(count for first, last, count in periods if (first or day) <= day <= (last or day)) for day in days]


def commonest_items(events: DataFrame, count: int = 3) -> list[str]:
    counts = events.groupBy("item_id").agg(F.count_distinct("user_id").alias("users"))
    return [row.item_id for row in counts.orderBy(F.desc("users"), "item_id").take(count)]
