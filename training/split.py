"""A log that has been split for a benchmark, as a folder. Reading one needs no Spark."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from .corpus import Corpus
from .moment import Catalogue, Moment, moment_after


class SplitFacts(BaseModel):
    has_times: bool
    fields: list[str]
    has_start_dates: bool


@dataclass(frozen=True)
class Split:
    """Tables: sequences, daily, mutual-information, validation, test, and perhaps pairs, visits, items and pool."""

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
    def moment(self) -> Moment:
        """As the training events end."""
        facts, daily = SplitFacts.model_validate_json(self.facts_file.read_bytes()), self.table("daily")
        catalogue = pool = None
        if (self.folder / "items").exists():
            # Held-out clicks may come from any day, so no item is too new or too old to be ranked.
            items = self.table("items").select(["item_id", "features"])
            for name in "available_from", "available_until":
                items = items.append_column(name, pa.nulls(len(items), pa.date32()))
            catalogue = Catalogue(items, facts.fields, facts.has_start_dates)
        if (self.folder / "pool").exists():
            pool = self.table("pool")["item_id"].combine_chunks()
        return replace(moment_after(pc.max(daily["day"]).as_py(), daily, catalogue, pool), has_times=facts.has_times)
