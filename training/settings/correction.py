"""The popularity correction: how much of an item's popularity is kept out of its score.

score = s + (1 - strength) · log prior(item), where the prior is a time-decayed click share, or the item's learned
bias in a model that was trained on impressions. A blend has score = (1 - strength) · its combiner's score +
strength · s, which is the same thing where the combiner's score is s + log prior(item).
"""

from dataclasses import dataclass

HALF_LIVES = (0.25, 1.0, 4.0, 24.0, 168.0)  # that the prior is computed for, in hours


@dataclass(frozen=True)
class Correction:
    strength: float | None  # None serves the network's score as it is
    half_life: float | None  # in hours; None does not decay
