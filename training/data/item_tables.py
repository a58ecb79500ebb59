"""The popularity table and the catalogue, and what training and evaluation ask of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ..settings.evidence import WEIGHT_FLOORS
from .co_visits import Period, read_co_visits
from .item_stats import Catalogue, ItemStats, item_stats_after
from .turnover import QUICK, turnover
from .vocabulary import NONE, Vocabulary, positions

Exposure = Mapping[str, NDArray[np.float64]]  # each item's `clicks` and `impressions` [M] in a period


@dataclass(frozen=True)
class ItemTables:
    daily: Path  # a row for each item and day. It can be large, so it is read for each question and not kept
    catalogue: Catalogue | None
    pool: pa.Array | None = None  # the only ids that may be listed
    has_times: bool = True
    co_visits: Path | None = None

    def stats_after(self, day: date) -> ItemStats:
        stats = item_stats_after(day, self._read(), self.catalogue, self.pool)
        return replace(stats, has_times=self.has_times)

    def with_co_visits(self, stats: ItemStats, period: Period) -> ItemStats:
        """`period` must end where the statistics do."""
        return replace(stats, co_visits=read_co_visits(self.co_visits, period, stats.vocabulary, stats.clicks))

    def last_day(self) -> date:
        return cast(date, pc.max(self._read(columns=["day"])["day"]).as_py())

    def day_to_end_on(self, last: date) -> date | None:
        """The latest day up to `last`, if popularity turns over so quickly that training should end on that day."""
        daily = self._read(pc.field("day") <= last, ["day", "item_id", "clicks"])
        return pc.max(daily["day"]).as_py() if turnover(daily) >= QUICK else None

    def exposure_from(self, first: date, vocabulary: Vocabulary) -> Exposure:
        daily = self._read(pc.field("day") >= first)
        items = positions(daily["item_id"], vocabulary.ids)
        is_known = items != NONE
        return {
            kind: np.bincount(items[is_known], daily[kind].to_numpy()[is_known], len(vocabulary)).astype(np.float64)
            for kind in WEIGHT_FLOORS
        }

    def _read(self, rows: pc.Expression | None = None, columns: list[str] | None = None) -> pa.Table:
        return pq.read_table(self.daily, columns=columns, partitioning=None, filters=rows)


def read_mutual_information(table: Path) -> dict[tuple[str, str], float]:
    """The adjusted score of each pair of features, by their names."""
    rows = pq.read_table(table, partitioning=None).to_pylist()
    return {(row["feature_a"], row["feature_b"]): row["adjusted_mi"] for row in rows}
