"""Choose, from counts alone, the days and the users that models are judged on."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from .sequences import user_draw
from .settings import MIN_EFFECTIVE_USERS

PANEL_USERS = 20_000
MIN_ITEM_CLICKS = 3  # clips the inverse-popularity weights
MOST_LENGTHS_TRIED = 16


@dataclass(frozen=True)
class Holdout:
    start: int  # microseconds since 1970
    effective_users: float  # in the smaller half

    @property
    def is_sufficient(self) -> bool:
        return self.effective_users >= MIN_EFFECTIVE_USERS


def inverse_popularity() -> Column:
    """An item's weight, as an aggregate over its held-out clicks."""
    return 1 / F.greatest(F.count("*"), F.lit(MIN_ITEM_CLICKS))


def choose_holdout(events: DataFrame, day_starts: Sequence[int]) -> Holdout:
    """The last day, grown backwards until it is sufficient; the last day alone if it never is.

    `day_starts` are the first microseconds of the window's days with data, in order.
    """
    longest = max(1, len(day_starts) // 4)
    last_day = _measure(events, [day_starts[-1]])[0]
    if last_day.is_sufficient or longest == 1:
        return last_day
    steps = range(1, MOST_LENGTHS_TRIED + 1)
    lengths = range(2, longest + 1) if longest <= len(steps) else {round(longest ** (n / len(steps))) for n in steps}
    longer = _measure(events, [day_starts[-length] for length in sorted(lengths)])
    return next((holdout for holdout in longer if holdout.is_sufficient), last_day)


def _measure(events: DataFrame, starts: Sequence[int]) -> list[Holdout]:
    weight = F.col("weight")
    halves = (
        _panel_users(events, starts)
        .groupBy("start", "judges")
        .agg((F.sum(weight) ** 2 / F.sum(weight**2)).alias("users"))
    )
    users = {(row.start, row.judges): round(row.users, 3) for row in halves.collect()}
    return [Holdout(start, min(users.get((start, half), 0.0) for half in (False, True))) for start in starts]


def _panel_users(events: DataFrame, starts: Sequence[int]) -> DataFrame:
    """For each start, a hashed sample of the users with clicks on both sides: their targets and weights."""
    clicks = events.where("positive").select("user_id", "item_id", "time")
    held = clicks.withColumn("start", F.explode(F.array(*[F.lit(start).cast("long") for start in starts]))).where(
        F.col("time") >= F.col("start")
    )
    weights = held.groupBy("start", "item_id").agg(inverse_popularity().alias("weight"))
    first_clicks = clicks.groupBy("user_id").agg(F.min("time").alias("first_time"))
    return (
        held.join(first_clicks, "user_id", "inner")
        .where(F.col("first_time") < F.col("start"))
        .join(weights, ["start", "item_id"], "inner")
        .groupBy("start", "user_id")
        .agg(F.array_sort(F.collect_set(F.struct("item_id", "weight"))).alias("targets"))
        .withColumn("place", F.row_number().over(Window.partitionBy("start").orderBy(user_draw(), "user_id")))
        .where(F.col("place") <= PANEL_USERS)
        .withColumn("judges", user_draw() % 2 == 1)
        .withColumn("weight", F.aggregate("targets.weight", F.lit(0.0), lambda total, one: total + one))
    )


def holdout_panel(events: DataFrame, sequences: DataFrame, start: int) -> DataFrame:
    """user_id, judges (else the user tunes), history before `start`, distinct targets after it, weights."""
    earlier = F.size(F.filter("times", lambda time: time < start))
    return (
        _panel_users(events, [start])
        .join(sequences, "user_id", "inner")
        .select(
            "user_id",
            "judges",
            F.slice("items", 1, earlier).alias("history"),
            F.col("targets.item_id").alias("targets"),
            F.col("targets.weight").alias("weights"),
        )
    )
