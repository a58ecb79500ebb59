"""Write the tables that a day's run and a benchmark both train from."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame

from evenhand.config import Config
from evenhand.errors import RunError
from evenhand.feature_stats.mutual_information import SCHEMA, mutual_information
from evenhand.home import Home
from evenhand.pin import StoredCatalogue
from evenhand.spark_jobs.pairs import pair_shards, preference_pairs
from evenhand.spark_jobs.sequences import cap_clicks, heavy_users
from evenhand.spark_jobs.session import cached, local_session, read_parquet, write_sorted


@contextmanager
def capped(events: DataFrame, limit: int) -> Iterator[tuple[DataFrame, int]]:
    """The events as every table counts them, and how many users had more clicks than the limit."""
    with cached(heavy_users(events, limit)) as heavy:
        count = heavy.count()
        yield (cap_clicks(events, heavy, limit) if count else events), count


def write_pairs(config: Config, events: DataFrame, sequences: Path, folder: Path) -> None:
    outcome = config.events.outcome
    assert outcome
    with cached(preference_pairs(events, outcome, config.max_clicks_per_user)) as pairs:
        if not (count := pairs.count()):
            lack = "a click and an unclicked impression in one visit" if outcome.positive else "differing ratings"
            raise RunError(
                f"No user has {lack}, so there are no pairs to learn from. Check events.outcome, or declare "
                "sampled negatives as a substitute with `negatives: uniform`."
            )
        pair_shards(pairs, read_parquet(local_session(), [sequences]), count).write.parquet(str(folder))


def write_mutual_information(home: Home, catalogue: StoredCatalogue | None, folder: Path) -> None:
    if catalogue and len(catalogue.fields) > 1:
        scores = mutual_information(read_parquet(local_session(), [home.path(catalogue.folder)]), catalogue.fields)
    else:
        scores = read_parquet(local_session(), [], SCHEMA)
    write_sorted(scores, folder, "feature_a", "feature_b")
