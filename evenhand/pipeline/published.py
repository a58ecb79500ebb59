"""Score the lists that were really published against the next day's clicks. Every other figure is from a holdout."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from evenhand.ingest.ledger import Partition
from evenhand.pipeline.results import PublishedScore
from evenhand.registry.journal import Journal
from evenhand.registry.versions import FALLBACK_LIST, USERS_LISTS, stored_candidates
from evenhand.storage.layout import Home, parquet_files
from evenhand.training.settings.evidence import WEIGHT_FLOORS

SCORE = """
    WITH pairs AS (SELECT DISTINCT user_id, item_id FROM events WHERE positive AND user_id IS NOT NULL),
    weighted AS (SELECT *, 1 / greatest($floor, count(*) OVER (PARTITION BY item_id)) AS weight FROM pairs),
    scored AS (
        SELECT weight, lists.items IS NOT NULL AS has_list,
            list_contains(coalesce(lists.items, $fallback), item_id) AS hit
        FROM weighted LEFT JOIN lists USING (user_id)
    )
    SELECT avg(hit::INT) AS hit_rate, sum(weight * hit::INT) / sum(weight) AS inverse_popularity_hit_rate,
        count(*) AS events, avg(has_list::INT) AS own_list_share
    FROM scored
"""


def published_before(home: Home, day: date) -> tuple[int, Path] | None:
    """The last champion from before the day, and the folder of its lists if they are still there."""
    move = next((move for move in reversed(Journal.of(home).moves) if move.day < day), None)
    folder = stored_candidates(home, move.fingerprint) if move else None
    return (move.number, folder) if move and folder else None


def score_published(home: Home, day: date, events: Partition) -> PublishedScore | None:
    """Of the last champion from before the day. A user without a list of their own gets its fallback."""
    if not (events.user_clicks and (published := published_before(home, day))):
        return None
    number, folder = published
    (fallback,) = pq.read_table(folder / FALLBACK_LIST)["items"].to_pylist()
    with TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as db:
        db.register("events", ds.dataset(parquet_files(home.path(events.folder))))
        db.register("lists", ds.dataset([folder / USERS_LISTS]))
        found = db.sql(SCORE, params={"floor": WEIGHT_FLOORS["clicks"], "fallback": fallback})
        row = dict(zip(found.columns, found.fetchall()[0], strict=True))
    return PublishedScore(version=number, **{name: round(value, 9) for name, value in row.items()})
