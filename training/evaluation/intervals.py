"""A metric as a ratio of sums over users, and paired comparisons of two of them. Imports no torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
JACKKNIFE_GROUPS, JACKKNIFE_T = 20, 2.093  # Student's t at 97.5% with 19 degrees of freedom


@dataclass(frozen=True)
class Ratio:
    earned: NDArray[np.float64]  # [U]
    possible: NDArray[np.float64]  # [U]

    @property
    def value(self) -> float:
        return float(self.earned.sum() / self.possible.sum())


def intervals(ratios: Sequence[Ratio]) -> list[tuple[float, float]]:
    """The 95% bootstrap interval of each ratio over the same users. Draws without its events are skipped."""
    sums = np.stack([part for ratio in ratios for part in (ratio.earned, ratio.possible)], axis=1)
    rng, users = np.random.default_rng(0), len(sums)
    totals = np.stack([np.bincount(rng.integers(users, size=users), minlength=users) @ sums for _ in range(RESAMPLES)])
    draws = [(earned[possible > 0] / possible[possible > 0]) for earned, possible in totals.T.reshape(-1, 2, RESAMPLES)]
    return [(float(np.percentile(values, 2.5)), float(np.percentile(values, 97.5))) for values in draws]


def paired_interval(a: Ratio, b: Ratio, share: float = 1.0) -> tuple[float, float]:
    """The interval of a - share·b, where both were measured on the same users' events."""
    return intervals([Ratio(a.earned - share * b.earned, a.possible)])[0]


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
    margin = JACKKNIFE_T * float(spread) * (groups - 1) ** 0.5
    return value - margin, value + margin
