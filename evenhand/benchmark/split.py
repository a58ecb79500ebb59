"""A log that has been split for a benchmark, as a folder. Reading one needs no Spark."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from evenhand.training.data.item_stats import Catalogue, ItemStats
from evenhand.training.data.item_tables import ItemTables
from evenhand.training.fit.corpus import Corpus
from evenhand.training.settings.auto import DataProfile


class SplitFacts(BaseModel):
    timezone: str
    has_times: bool
    has_baskets: bool
    fields: list[str]
    has_start_dates: bool
    profile: DataProfile  # as a daily run would find it


@dataclass(frozen=True)
class Split:
    """Tables: sequences, daily, mutual-information, validation, test, and perhaps pairs, visits, co-visits, items
    and pool.
    """

    folder: Path

    @property
    def facts_file(self) -> Path:
        return self.folder / "split.json"

    @property
    def is_complete(self) -> bool:
        return self.facts_file.exists()  # it is written last

    def table(self, name: str) -> pa.Table:
        return pq.read_table(self.folder / name, partitioning=None)

    def tested_users(self) -> pa.Table:
        return self.table("test").filter(pc.list_value_length(pc.field("targets")) > 0)

    @cached_property
    def corpus(self) -> Corpus:
        folder = self.folder
        return Corpus.at(folder / "sequences", folder / "pairs", folder / "visits", folder / "mutual-information")

    @cached_property
    def facts(self) -> SplitFacts:
        return SplitFacts.model_validate_json(self.facts_file.read_bytes())

    @cached_property
    def items(self) -> ItemTables:
        catalogue = pool = None
        if (self.folder / "items").exists():
            # Held-out clicks may come from any day, so no item is too new or too old to be ranked.
            items = self.table("items").select(["item_id", "features"])
            for name in "available_from", "available_until":
                items = items.append_column(name, pa.nulls(len(items), pa.date32()))
            catalogue = Catalogue(items, self.facts.fields, self.facts.has_start_dates)
        if (self.folder / "pool").exists():
            pool = self.table("pool")["item_id"].combine_chunks()
        co_visits = self.folder / "co-visits"
        return ItemTables(
            self.folder / "daily", catalogue, pool, self.facts.has_times, co_visits if co_visits.exists() else None
        )

    @cached_property
    def item_stats(self) -> ItemStats:
        """As the training events end."""
        return self.items.with_co_visits(self.items.stats_after(self.items.last_day()), "whole")
