"""Offer again what a visitor has just clicked, even if it is newer than the model."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.histories import owners_of
from ..data.queries import Request
from ..data.vocabulary import NONE, Vocabulary

PLACES_FOR_EACH = 4  # so they take at most a quarter of a list
LATEST_CLICKS = 10


def unknown_repeats(request: Request, vocabulary: Vocabulary, blocked: Collection[str], k: int) -> dict[int, list[str]]:
    """By the request's row: the items of its latest clicks that the vocabulary lacks, latest first."""
    ids, owners = pc.list_flatten(request.histories), owners_of(request.histories)
    is_late = np.searchsorted(owners, owners, side="right") - np.arange(len(owners)) <= LATEST_CLICKS
    places = np.flatnonzero(is_late & (vocabulary.find("ids", ids) == NONE))[::-1]
    found: dict[int, dict[str, None]] = {}
    for row, item in zip(owners[places].tolist(), ids.take(places).to_pylist(), strict=True):
        if item and item not in blocked:
            found.setdefault(row, {})[item] = None
    repeats = {}
    for row, items in found.items():
        excluded = set(request.excluded[row].as_py() or ()) if request.excluded is not None else set()
        repeats[row] = [item for item in items if item not in excluded][: k // PLACES_FOR_EACH]
    return repeats


def led_by(lists: pa.Table, leading: dict[int, list[str]], k: int) -> pa.Table:
    """`items` and `scores` with those items first, each with the score of the list's best."""
    if not leading:
        return lists
    rows = lists.take(list(leading)).to_pylist()
    for row, items in zip(rows, leading.values(), strict=True):
        best = row["scores"][:1] or [0.0]
        row.update(items=[*items, *row["items"]][:k], scores=[*best * len(items), *row["scores"]][:k])
    order = np.arange(len(lists))
    order[list(leading)] = len(lists) + np.arange(len(rows))
    return pa.concat_tables([lists, pa.Table.from_pylist(rows, lists.schema)]).take(order)
