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
FILES_AT_ONCE = 20


@dataclass(frozen=True)
class CoVisits:
    """Each item's neighbours, one item after another."""

    bounds: Indices  # [M + 1]
    neighbours: NDArray[np.int32]  # [N]
    weights: Floats  # [N, len(SPANS)]

    @classmethod
    def of(
        cls, items: NDArray[np.integer], neighbours: NDArray[np.integer], counts: Floats, clicks: Indices
    ) -> "CoVisits":
        """From pairs [N] and their counts [N, len(SPANS)]. The items' `clicks` [M] take some popularity out."""
        order, damping = np.argsort(items, stable=True), ((clicks + 1) ** -0.25).astype(np.float32)
        sizes, neighbours, weights = np.bincount(items, minlength=len(clicks)), neighbours[order], counts[order]
        weights *= (np.square(damping).repeat(sizes) * damping[neighbours])[:, None]
        return cls(np.concatenate([[0], sizes.cumsum()]), neighbours.astype(np.int32, copy=False), weights)

    def around(self, items: Indices) -> tuple[Indices, Indices]:
        """For every neighbour of each of the items: that item's place among them, and the neighbour's in the table."""
        starts = self.bounds[items]
        sizes = self.bounds[items + 1] - starts
        owners = np.arange(len(items)).repeat(sizes)
        return owners, (starts - sizes.cumsum() + sizes).repeat(sizes) + np.arange(len(owners))


def read_co_visits(table: Path | None, period: Period, vocabulary: Vocabulary, clicks: Indices) -> CoVisits:
    """Those among the vocabulary's items. Without a table, there are none."""
    files = sorted(table.glob("*.parquet")) if table else []
    # A few files at a time, since ids as text take several times the room of the table itself.
    groups = (files[start : start + FILES_AT_ONCE] for start in range(0, len(files), FILES_AT_ONCE))
    nothing = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros((0, len(SPANS)), np.float32)
    items, neighbours, counts = (
        np.concatenate(parts)
        for parts in zip(nothing, *(_pairs(group, period, vocabulary) for group in groups), strict=True)
    )
    return CoVisits.of(items, neighbours, counts, clicks)


def _pairs(
    files: list[Path], period: Period, vocabulary: Vocabulary
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    rows = pq.read_table(files, columns=["item_id", period], partitioning=None)
    lists = rows[period].combine_chunks()
    pairs = lists.flatten()
    items = positions(rows["item_id"], vocabulary.ids).repeat(lists.value_lengths().to_numpy())
    neighbours = positions(pairs.field("item_id"), vocabulary.ids)
    is_known = (items != NONE) & (neighbours != NONE)
    counts = np.stack([pairs.field(span).to_numpy()[is_known] for span in SPANS], axis=1)
    return items[is_known].astype(np.int32), neighbours[is_known].astype(np.int32), counts
