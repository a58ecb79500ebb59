"""How often each item was clicked and shown."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenhand.days import MICROSECONDS_PER_HOUR
from evenhand.spark_jobs.deriving.counting import with_counted
from evenhand.spark_jobs.reading.events import impression_count


def daily_popularity(events: DataFrame, half_lives: Sequence[float], timezone: str) -> DataFrame:
    """One row per item and day: clicks, impressions, and `decayed`, its clicks' worth as the day ends.

    Those three are of the counted events. `logged_clicks` and `logged_impressions` are of all.

    `decayed` has an entry for each half-life, in hours. The prior at the end of any day follows from
    these rows, so one table serves the holdout and the served model alike.
    """
    day_end = F.unix_micros(F.to_utc_timestamp(F.date_add("day", 1).cast("timestamp"), timezone))
    age = (day_end - F.col("time")) / MICROSECONDS_PER_HOUR
    # Decimals add up exactly, so the result does not depend on how the rows were partitioned.
    is_click = F.col("positive") & F.col("counted")
    worths = [F.when(is_click, 0.5 ** (age / hours)).otherwise(0).cast("decimal(8,7)") for hours in half_lives]
    return (
        with_counted(events)
        .groupBy("item_id", "day")
        .agg(
            F.count_if(is_click).alias("clicks"),
            impression_count(among=F.col("counted")).alias("impressions"),
            F.count_if("positive").alias("logged_clicks"),
            impression_count().alias("logged_impressions"),
            F.array(*[F.sum(worth).cast("double") for worth in worths]).alias("decayed"),
        )
    )


def item_popularity(daily: DataFrame) -> DataFrame:
    """One row per item: its logged clicks and impressions, and propensity, its share of the counted clicks."""
    totals = daily.groupBy("item_id").agg(
        F.sum("clicks").alias("counted"),
        F.sum("logged_clicks").alias("clicks"),
        F.sum("logged_impressions").alias("impressions"),
    )
    everything = daily.agg(F.sum("clicks").alias("all_clicks"))
    return totals.crossJoin(everything).select(
        "item_id", "clicks", "impressions", (F.col("counted") / F.col("all_clicks")).alias("propensity")
    )
