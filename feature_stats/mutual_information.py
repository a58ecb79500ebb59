"""Pairwise mutual information of item features, with each item counted once."""

from collections.abc import Sequence
from itertools import combinations

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

SHUFFLES = 3
ITEMS_PER_SHUFFLE_GROUP = 100_000
ITEM_MASS = 720_720 * 2**10  # whole numbers add up exactly and fast, and most counts of values divide this one
SCHEMA = "feature_a string, feature_b string, mi double, adjusted_mi double"


def mutual_information(items: DataFrame, names: Sequence[str]) -> DataFrame:
    """feature_a, feature_b, mi and adjusted_mi in nats, for both orders of each pair.

    `items` has item_id and `features`, a set of values for each of two or more `names`. A near-unique feature seems
    to determine every other, so adjusted_mi takes off what the pair scores when it is shuffled apart.
    """
    pairs = F.array(
        *[F.struct(F.lit(a).alias("a"), F.lit(b).alias("b")) for a, b in combinations(range(len(names)), 2)]
    )
    joint = (
        _shuffled(items)
        .select("round", "own", "other", F.inline(pairs))
        .select("round", "a", "b", _values("own", "a").alias("xs"), _values("other", "b").alias("ys"))
        .withColumn("mass", F.round(ITEM_MASS / (F.size("xs") * F.size("ys"))).cast("long"))
        .withColumn("x", F.explode("xs"))
        .withColumn("y", F.explode("ys"))
        .groupBy("round", "a", "b", "x", "y")
        .agg(F.sum("mass").alias("mass"))
    )

    def total(*keys: str) -> Column:
        return F.sum("mass").over(Window.partitionBy("round", "a", "b", *keys)).cast("double")

    mass = F.col("mass").cast("double")
    terms = joint.withColumn("term", _exact(mass / total() * F.log(mass * total() / (total("x") * total("y")))))
    real = F.sum(F.when(F.col("round") == 0, F.col("term")))
    by_chance = F.sum(F.when(F.col("round") > 0, F.col("term")))
    scores = terms.groupBy("a", "b").agg(
        F.greatest(real.cast("double"), F.lit(0.0)).alias("mi"),
        F.greatest(F.round((real * SHUFFLES - by_chance).cast("double") / SHUFFLES, 12), F.lit(0.0)).alias(
            "adjusted_mi"
        ),
    )
    name = F.array(*map(F.lit, names))
    orders = [F.struct(name[F.col(a)].alias("feature_a"), name[F.col(b)].alias("feature_b")) for a, b in ("ab", "ba")]
    return scores.select(F.inline(F.array(*orders)), "mi", "adjusted_mi")


def _shuffled(items: DataFrame) -> DataFrame:
    """Each item's `own` features beside those of an `other`: itself in round 0, then a seeded permutation.

    Items are permuted within random groups, so that no task has to sort the whole catalogue.
    """
    groups = 1 + items.count() // ITEMS_PER_SHUFFLE_GROUP
    grouped = items.withColumn("group", F.pmod(F.xxhash64("item_id"), F.lit(groups))).repartition("group")

    def ranked(salt: int, label: str) -> DataFrame:
        order = Window.partitionBy("group").orderBy(F.md5(F.concat(F.lit(f"{salt}:"), "item_id")))
        return grouped.select("group", F.row_number().over(order).alias("place"), F.col("features").alias(label))

    beside = ranked(0, "own")
    for salt in range(1, SHUFFLES + 1):
        beside = beside.join(ranked(salt, f"other{salt}"), ["group", "place"], "inner")
    others = F.array("own", *(f"other{salt}" for salt in range(1, SHUFFLES + 1)))
    return beside.select("own", F.posexplode(others).alias("round", "other"))


def _values(features: str, place: str) -> Column:
    """A feature's set of values. Having none is a value too."""
    values = F.col(features)[F.col(place)]
    return F.when(F.size(values) > 0, values).otherwise(F.array(F.lit("")))


def _exact(value: Column) -> Column:
    """Decimals add up exactly, so sums do not depend on how the rows were partitioned."""
    return value.cast("decimal(22,18)")
