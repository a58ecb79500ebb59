"""How often users click two items close together, with a bounded number of neighbours for each item."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

NEIGHBOURS = 50
CLICKS_PER_PARTITION = 50_000
# For each span: how many clicks apart two may be, what each further click leaves of the weight, and the share of it
# that a neighbour gets when it came first.
SPANS = {"near": (3, 0.5, 0.3), "far": (10, 0.8, 0.7)}
REACH = max(reach for reach, _, _ in SPANS.values())
UNIT = 1000  # whole numbers add up exactly, so the result does not depend on how the rows were partitioned


def co_visits(sequences: DataFrame, clicks: int, holdout_start: int = 2**62) -> DataFrame:
    """item_id, and its heaviest neighbours (item_id, near, far) `before_holdout` and over the `whole` sequences.

    A counted click is paired only with those within REACH of it, so a huge user or basket costs no more for each click
    than any other. `clicks` is about how many the sequences hold, and `holdout_start` is in microseconds.
    """
    place, is_counted = F.col("place"), lambda _, index: F.get("counted", index)
    first = F.greatest(place - REACH, F.lit(0))
    users = sequences.select(
        F.filter("items", is_counted).alias("items"),
        F.size(F.filter(F.filter("times", is_counted), lambda time: time < holdout_start)).alias("earlier"),
    )
    # Each click travels once with its surroundings, and becomes pairs only where its item's are added up.
    pairs = (
        users.where(F.size("items") > 1)
        .select("*", F.posexplode("items").alias("place", "item_id"))
        .select(
            "item_id",
            (place - first).alias("own"),
            (F.col("earlier") - first).alias("earlier"),
            F.slice("items", first + 1, place - first + REACH + 1).alias("around"),
        )
        .repartition(1 + clicks // CLICKS_PER_PARTITION, "item_id")
        .select("item_id", "own", "earlier", F.posexplode("around").alias("place", "neighbour"))
        .where(place != F.col("own"))
    )
    periods = {"before_holdout": F.greatest("place", "own") < F.col("earlier"), "whole": F.lit(True)}
    totals = pairs.groupBy("item_id", "neighbour").agg(
        *(
            F.sum(F.when(is_within, _weight(span, place - F.col("own"))).otherwise(0)).alias(f"{period}_{span}")
            for period, is_within in periods.items()
            for span in SPANS
        )
    )
    # Weights only grow, so a pair that the holdout leaves alone cannot climb. That spares most of the second sort.
    kept = (
        totals.withColumn("before_holdout", _if_heaviest("before_holdout"))
        .where(F.col("before_holdout").isNotNull() | (F.col("whole_far") > F.col("before_holdout_far")))
        .withColumn("whole", _if_heaviest("whole"))
    )
    return (
        kept.where(F.coalesce(*periods).isNotNull())
        .groupBy("item_id")
        .agg(*(F.sort_array(F.collect_list(period)).alias(period) for period in periods))
        .sortWithinPartitions("item_id")
    )


def _weight(span: str, gap: Column) -> Column:
    """Of a neighbour that came `gap` clicks later."""
    reach, decay, backwards = SPANS[span]
    weights = [
        round(UNIT * decay ** (abs(step) - 1) * (1 if step > 0 else backwards)) * (0 < abs(step) <= reach)
        for step in range(-REACH, REACH + 1)
    ]
    return F.get(F.lit(weights), gap + REACH)


def _if_heaviest(period: str) -> Column:
    """The neighbour and its weights, or null."""
    weights = [(F.col(f"{period}_{span}") / UNIT).cast("float").alias(span) for span in SPANS]
    total = sum((F.col(f"{period}_{span}") for span in SPANS), F.lit(0))
    order = Window.partitionBy("item_id").orderBy(total.desc(), F.xxhash64("item_id", "neighbour"))
    is_kept = (total > 0) & (F.row_number().over(order) <= NEIGHBOURS)
    return F.when(is_kept, F.struct(F.col("neighbour").alias("item_id"), *weights))
