"""A metric as a ratio of sums over users, and paired comparisons of two of them. Imports no torch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
JACKKNIFE_GROUPS = 20


@dataclass(frozen=True)
class Ratio:
    earned: NDArray[np.float64]  # [U]
    possible: NDArray[np.float64]  # [U]

    @property
    def value(self) -> float:
        return float(self.earned.sum() / self.possible.sum())


def paired_interval(a: Ratio, b: Ratio, share: float = 1.0) -> tuple[float, float]:
    """The 95% bootstrap interval of a - share·b, where both were measured on the same users' events."""
    gap = a.earned - share * b.earned
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(gap), size=len(gap)) for _ in range(RESAMPLES))
    low, high = np.percentile([gap[users].sum() / a.possible[users].sum() for users in draws], [2.5, 97.5])
    return float(low), float(high)


def paired_error(a: Ratio, b: Ratio) -> float:
    """The standard error of a - b over users, by the delta method."""
    residuals = a.earned - b.earned - (a.value - b.value) * a.possible
    return float(np.linalg.norm(residuals) / a.possible.sum())


def jackknife_interval(
    statistic: Callable[[NDArray[np.bool_]], float], users: NDArray[np.int64]
) -> tuple[float, float]:
    """A 95% interval for a statistic of the rows that a mask keeps, given each row's user [N].

    A bootstrap repeats users, and so would always find fewer distinct items than there are.
    """
    groups = min(JACKKNIFE_GROUPS, int(users.max()) + 1)
    value = statistic(np.ones(len(users), dtype=bool))
    spread = np.std([statistic(users % groups != group) for group in range(groups)]) if groups > 1 else 0.0
    margin = 1.96 * float(spread) * (groups - 1) ** 0.5
    return value - margin, value + margin
