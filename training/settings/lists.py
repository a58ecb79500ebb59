"""The rule that a version's lists are made by, in evaluation and in serving alike."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ListRule:
    k: int
    exclude_seen: bool
    has_baskets: bool = False  # clicks of the same time have no order, as the log has no column for it
    repeats_unknown: bool = False  # a history may hold items that are newer than the model, and may be offered again
