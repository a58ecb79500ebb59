"""How much of a day's popularity is new, as it is on a news site and is not in most shops."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

QUICK = 0.2
CHANCE = 3  # standard deviations of a count


def turnover(daily: pa.Table) -> float:
    """The share of the last day's clicks that are beyond what the earlier days and chance explain, item by item."""
    is_last = pc.field("day") == pc.max(daily["day"])
    last, earlier = daily.filter(is_last), daily.filter(~is_last)
    clicks, total = last["clicks"].to_numpy(), pc.sum(earlier["clicks"]).as_py()
    if not total or not clicks.any():
        return 0.0
    places = pc.index_in(earlier["item_id"], value_set=last["item_id"]).fill_null(len(last)).to_numpy()
    expected = np.bincount(places, earlier["clicks"].to_numpy(), len(last) + 1)[:-1] * clicks.sum() / total
    return float((clicks - expected - CHANCE * np.sqrt(expected + 1)).clip(min=0).sum() / clicks.sum())
