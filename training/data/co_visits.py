"""Which items the same users click close together, as Spark has counted them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from .vocabulary import NONE, Floats, Indices, Vocabulary, positions

Period = Literal["before_holdout", "whole"]

SPANS = ("near", "far")


@dataclass(frozen=True)
class CoVisits:
    """Each item's neighbours, one item after another."""

    bounds: Indices  # [M + 1]
    neighbours: NDArray[np.int32]  # [N]
    weights: Floats  # [N, len(SPANS)]

    @classmethod
    def of(cls, items: Indices, neighbours: Indices, counts: Floats, clicks: Indices) -> "CoVisits":
        """From pairs [N] and their counts [N, len(SPANS)]. The items' `clicks` [M] take some popularity out."""
        order = np.argsort(items * len(clicks) + neighbours)
        items, neighbours, damping = items[order], neighbours[order], ((clicks + 1) ** -0.25).astype(np.float32)
        weights = counts[order] * (np.square(damping[items]) * damping[neighbours])[:, None]
        return cls(np.searchsorted(items, np.arange(len(clicks) + 1)), neighbours.astype(np.int32), weights)

    def around(self, items: Indices) -> tuple[Indices, Indices]:
        """For every neighbour of each of the items: that item's place among them, and the neighbour's in the table."""
        starts = self.bounds[items]
        sizes = self.bounds[items + 1] - starts
        owners = np.arange(len(items)).repeat(sizes)
        return owners, (starts - sizes.cumsum() + sizes).repeat(sizes) + np.arange(len(owners))


def read_co_visits(table: Path | None, period: Period, vocabulary: Vocabulary, clicks: Indices) -> CoVisits:
    """Those among the vocabulary's items. Without a table, there are none."""
    if table is None:
        nothing = np.zeros(0, np.int64)
        return CoVisits.of(nothing, nothing, np.zeros((0, len(SPANS)), np.float32), clicks)
    rows = pq.read_table(table, columns=["item_id", period], partitioning=None)
    lists = rows[period].combine_chunks()
    pairs = lists.flatten()
    items = positions(rows["item_id"], vocabulary.ids).repeat(lists.value_lengths().to_numpy())
    neighbours = positions(pairs.field("item_id"), vocabulary.ids)
    is_known = (items != NONE) & (neighbours != NONE)
    counts = np.stack([pairs.field(span).to_numpy()[is_known] for span in SPANS], axis=1)
    return CoVisits.of(items[is_known], neighbours[is_known], counts, clicks)
