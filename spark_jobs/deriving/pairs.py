"""Pairs of items of which a user preferred the first, from impressions or from graded ratings."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ..reading import cells
from ..settings import Outcome
from .counting import is_within_weekly_limit
from .sequences import EVENTS_PER_SHARD, event_order
from .visits import visit_rows

RATINGS_COMPARED = 5


def preference_pairs(events: DataFrame, outcome: Outcome | None, limit: int) -> DataFrame:
    """user_id and `pair`: time, since, preferred, other, preferred_label, other_label.

    A pair is known at `time`. Its history is the clicks before `since`, so that it never holds the answer.
    """
    known = events.where(F.col("user_id").isNotNull())
    return _from_ratings(known, limit) if outcome and not outcome.positive else _from_impressions(known)


def _from_impressions(events: DataFrame) -> DataFrame:
    """Each click with every unclicked impression of its visit."""
    visits = (
        visit_rows(events)
        .groupBy("user_id", "day", "visit")
        .agg(
            F.max("time").alias("time"),
            F.min("time").alias("since"),
            F.collect_set(F.when(F.col("positive"), F.col("item_id"))).alias("clicked"),
            F.collect_set(F.when(~F.col("positive"), F.col("item_id"))).alias("passed"),
        )
    )
    pairs = visits.withColumn("preferred", F.explode("clicked")).withColumn("other", F.explode("passed"))
    sides = F.col("preferred"), F.col("other"), F.lit(True), F.lit(False)
    return pairs.select("user_id", _pair(F.col("time"), F.col("since"), *sides))


def _from_ratings(events: DataFrame, limit: int) -> DataFrame:
    """Each of a user's latest `limit` ratings with those of the five before it that differ from it."""
    user = Window.partitionBy("user_id")
    ordered = user.orderBy(*event_order(), "outcome")
    rated = (
        events.withColumn("counted", is_within_weekly_limit())
        .withColumn("grade", cells.number(F.col("outcome")))
        .where(F.col("counted") & F.col("grade").isNotNull())
        .withColumn("later", F.struct("grade", "item_id", "positive", "time"))
        .withColumn("recent", F.collect_list("later").over(ordered.rowsBetween(-RATINGS_COMPARED, -1)))
        .withColumn("age", F.count("*").over(user) - F.row_number().over(ordered))
        .where(F.col("age") < limit)
        .withColumn("earlier", F.explode("recent"))
        .where((F.col("earlier.grade") != F.col("grade")) & (F.col("earlier.item_id") != F.col("item_id")))
    )
    high, low = F.greatest("earlier", "later"), F.least("earlier", "later")
    sides = high["item_id"], low["item_id"], high["positive"], low["positive"]
    return rated.select("user_id", _pair(F.col("time"), F.col("earlier.time"), *sides))


def _pair(*columns: Column) -> Column:
    names = "time", "since", "preferred", "other", "preferred_label", "other_label"
    return F.struct(*(column.alias(name) for column, name in zip(columns, names, strict=True))).alias("pair")


def pair_shards(pairs: DataFrame, sequences: DataFrame, count: int) -> DataFrame:
    """The sequences of the users who have any of the `count` pairs, with their `pairs` in order."""
    return (
        pairs.groupBy("user_id")
        .agg(F.sort_array(F.collect_list("pair")).alias("pairs"))
        .join(sequences, "user_id", "inner")
        .repartition(1 + count // EVENTS_PER_SHARD, "user_id")
        .sortWithinPartitions("user_id")
    )
