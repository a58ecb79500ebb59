"""What one step of training sees. Items are indices into the vocabulary."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Clicks, each with the clicks before it."""

    history: Tensor  # [B, T], the latest click last, padded on the left with NONE
    target: Tensor  # [B]
    user: Tensor  # [B], equal for rows of the same user; their index, if the vocabulary has users


@dataclass(frozen=True)
class Windows(Batch):
    """`history` [R, T] holds users end to end, with NONE before each, so that one pass predicts every click."""

    places: Tensor  # [B] where, in the flattened rows, each target comes next


@dataclass(frozen=True)
class Futures(Batch):
    future: Tensor  # [B, T] the target and the clicks after it, reversed, padded on the left


@dataclass(frozen=True)
class Pairs(Batch):
    """The user preferred `target` to `other`. The history holds neither event."""

    other: Tensor  # [B]
    labels: Tensor  # [B, 2] whether each of the two was a click, as 0 or 1


@dataclass(frozen=True)
class Visits(Batch):
    """`target` [B] is every item shown in V visits, whose `history` [V, T] and `user` [V] are as each began."""

    visit: Tensor  # [B] the row of each impression's visit
    places: Tensor  # [B] where in the list it was shown
    labels: Tensor  # [B] whether it was clicked, as 0 or 1
