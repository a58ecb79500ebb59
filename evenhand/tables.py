"""Write the tables that a day's run and a benchmark both train from."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame

from evenhand.config import Config
from evenhand.engine import spark_of
from evenhand.errors import BadDataError
from evenhand.feature_stats.mutual_information import SCHEMA, mutual_information
from evenhand.pin import StoredCatalogue
from evenhand.spark_jobs.pairs import pair_shards, preference_pairs
from evenhand.spark_jobs.sequences import cap_clicks, heavy_users
from evenhand.spark_jobs.session import cached, read_parquet, write_parquet, write_sorted


@contextmanager
def capped(events: DataFrame, limit: int) -> Iterator[DataFrame]:
    """With no user's clicks above the limit."""
    with cached(heavy_users(events, limit)) as heavy:
        yield cap_clicks(events, heavy, limit) if heavy.count() else events


def write_pairs(config: Config, events: DataFrame, sequences: Path, folder: Path) -> None:
    outcome = config.events.outcome
    with cached(preference_pairs(events, outcome, config.max_clicks_per_user)) as pairs:
        if not (count := pairs.count()):
            lack = "a click and an unclicked impression in one visit" if config.has_impressions else "differing ratings"
            raise BadDataError(
                f"No user has {lack}, so there are no pairs to learn from. Check events.outcome, or declare "
                "sampled negatives as a substitute with `negatives: uniform`."
            )
        write_parquet(pair_shards(pairs, read_parquet(spark_of(config), [sequences]), count), folder)


def write_mutual_information(config: Config, catalogue: StoredCatalogue | None, folder: Path) -> None:
    if catalogue and len(catalogue.fields) > 1:
        scores = mutual_information(
            read_parquet(spark_of(config), [config.storage.path(catalogue.folder)]), catalogue.fields
        )
    else:
        scores = read_parquet(spark_of(config), [], SCHEMA)
    write_sorted(scores, folder, "feature_a", "feature_b")
