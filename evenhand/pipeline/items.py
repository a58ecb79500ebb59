"""A run's catalogue and popularity, as training and evaluation read them."""

import pyarrow.parquet as pq

from evenhand.ingest.snapshot import Snapshot
from evenhand.pipeline.results import Popularity
from evenhand.storage.layout import Home
from evenhand.training.data.item_stats import Catalogue
from evenhand.training.data.item_tables import ItemTables


def item_tables(home: Home, snapshot: Snapshot, popularity: Popularity) -> ItemTables:
    stored = snapshot.catalogue
    if stored is None:
        return ItemTables(popularity.daily, None)
    items = pq.read_table(home.path(stored.folder), partitioning=None)
    return ItemTables(popularity.daily, Catalogue(items, stored.fields, stored.has_start_dates))
