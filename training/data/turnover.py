"""How much of a day's popularity is new, as it is on a news site and is not in most shops."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .vocabulary import NONE, positions

QUICK = 0.2
CHANCE = 3  # standard deviations of a count


def turnover(daily: pa.Table) -> float:
    """The share of the last day's clicks that are beyond what the earlier days and chance explain, item by item."""
    is_last = pc.field("day") == pc.max(daily["day"])
    last, earlier = daily.filter(is_last), daily.filter(~is_last)
    clicks, total = last["clicks"].to_numpy(), pc.sum(earlier["clicks"]).as_py()
    if not total or not clicks.any():
        return 0.0
    places = positions(earlier["item_id"], last["item_id"])
    known = places != NONE
    expected = np.bincount(places[known], earlier["clicks"].to_numpy()[known], len(last)) * clicks.sum() / total
    return float((clicks - expected - CHANCE * np.sqrt(expected + 1)).clip(min=0).sum() / clicks.sum())
