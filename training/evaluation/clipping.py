"""Take out of the weighted hit rates the bias that their clipped weights put in. Imports no torch.

The weight 1 / max(10, impressions) counts an item that was shown twice at a fifth of its worth. Where exposure is
skewed, a list of good but rarely shown items then scores no better than one of what was pushed, though it would earn
three times the clicks. Unclipped weights would be fair, and far too noisy.
"""

import numpy as np

from ..data.item_tables import Exposure
from ..data.vocabulary import Indices
from ..settings.evidence import RATES, WEIGHT_FLOORS, WEIGHTED
from .intervals import Ratio
from .targets import Hits

MOST_CORRECTION = 4.0


def corrected(hits: Hits, listed: Indices, exposure: Exposure) -> dict[str, Ratio]:
    """Adds each weighted rate over the share of their worth that the listed items were counted at.

    `listed` [M] counts each item's places in the lists. An item that the holdout lacks still earns nothing.
    """
    found = dict(hits)
    for kind, counts in exposure.items():
        if rate := hits.get(WEIGHTED[kind]):
            present, counted = listed @ (counts > 0), listed @ np.minimum(counts / WEIGHT_FLOORS[kind], 1)
            correction = min(MOST_CORRECTION, float(present / counted)) if counted else 1.0
            found[RATES[kind]] = Ratio(correction * rate.earned, rate.possible)
    return found
