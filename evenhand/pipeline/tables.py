"""Write the tables that a day's run and a benchmark both train from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from evenhand.errors import BadDataError
from evenhand.feature_stats.mutual_information import SCHEMA, mutual_information
from evenhand.spark_jobs.deriving.holdout import LEAST_SHARE_WITH_HISTORY, HoldoutSampler, share_with_history
from evenhand.spark_jobs.deriving.pairs import pair_shards, preference_pairs
from evenhand.spark_jobs.deriving.sequences import cap_clicks, heavy_users
from evenhand.spark_jobs.session import cached, read_parquet, write_parquet, write_sorted
from evenhand.spark_jobs.settings import Outcome
from evenhand.training.settings.evidence import WEIGHT_FLOORS


@contextmanager
def capped(events: DataFrame, limit: int) -> Iterator[DataFrame]:
    """With no user's clicks above the limit."""
    with cached(heavy_users(events, limit)) as heavy:
        yield cap_clicks(events, heavy, limit) if heavy.count() else events


def write_pairs(events: DataFrame, outcome: Outcome | None, limit: int, sequences: Path, folder: Path) -> None:
    with cached(preference_pairs(events, outcome, limit)) as pairs:
        if not (count := pairs.count()):
            is_rated = outcome and not outcome.positive
            lack = "differing ratings" if is_rated else "a click and an unclicked impression in one visit"
            raise BadDataError(
                f"No user has {lack}, so there are no pairs to learn from. Check events.outcome, or declare "
                "sampled negatives as a substitute with `negatives: uniform`."
            )
        write_parquet(pair_shards(pairs, read_parquet(events.sparkSession, [sequences]), count), folder)


def write_mutual_information(spark: SparkSession, catalogue: Path | None, fields: Sequence[str], folder: Path) -> None:
    if catalogue and len(fields) > 1:
        scores = mutual_information(read_parquet(spark, [catalogue]), fields)
    else:
        scores = read_parquet(spark, [], SCHEMA)
    write_sorted(scores, folder, "feature_a", "feature_b")


def holdout_sampler(events: DataFrame, sequences: DataFrame, day_starts: Sequence[int], judge: str) -> HoldoutSampler:
    """With `judge: auto`, a log of sessions, whose visitors seldom return, is evaluated click by click."""
    returning = share_with_history(sequences, day_starts[-1])
    is_sessions = returning < LEAST_SHARE_WITH_HISTORY and len(day_starts) > 1
    click_by_click = is_sessions if judge == "auto" else judge == "next-click"
    return HoldoutSampler(events, sequences, click_by_click, WEIGHT_FLOORS, returning)
