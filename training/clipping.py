"""Take out of impression SNIPS the bias that its clipped weights put in. Imports no torch.

The weight 1 / max(10, impressions) counts an item that was shown twice at a fifth of its worth. Where exposure is
skewed, a list of good but rarely shown items then scores no better than one of what was pushed, though it would earn
three times the clicks. Unclipped weights would be fair, and far too noisy.
"""

import numpy as np
from numpy.typing import NDArray

from .evidence import RATES, SNIPS
from .ratios import Ratio
from .targets import Hits, Indices

LEAST_IMPRESSIONS = 10  # as in the panel's weights
MOST_CORRECTION = 4.0


def with_corrected_snips(hits: Hits, listed: Indices, impressions: NDArray[np.float64] | None) -> dict[str, Ratio]:
    """Adds SNIPS over the share of their worth that the listed items were counted at.

    `listed` [M] counts each item's places in the lists, and `impressions` [M] its showings in the holdout. An item
    that was never shown still earns nothing.
    """
    if SNIPS not in hits or impressions is None:
        return dict(hits)
    shown, counted = listed @ (impressions > 0), listed @ np.minimum(impressions / LEAST_IMPRESSIONS, 1)
    correction = min(MOST_CORRECTION, shown / counted) if counted else 1.0
    return {**hits, RATES["impressions"]: Ratio(correction * hits[SNIPS].earned, hits[SNIPS].possible)}
