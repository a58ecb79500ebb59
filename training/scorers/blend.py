"""The blend: the towers and the three baselines propose items, and a learned combiner scores them.

score = (1 - strength) · the combiner's score + strength · the towers' score without exposure

The combiner predicts logged clicks, so what it adds to the towers holds whatever exposure has added. That includes
the popularity within co-visits, which subtracting a prior would leave in. What an item gains from being the
user's own is no exposure, and stays at every strength.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import torch

from ..data.vocabulary import NONE, Floats, Indices
from ..nn.combiner import Combiner
from ..settings.correction import HALF_LIVES
from ..settings.members import CLICK_TOWERS, TOWERS
from .members import CoVisitsMember, Member, RepeatsMember, Signals, TowersMember
from .popular import Popular
from .shortlist import Shortlist, Shortlisting
from .towers import Towers

PRIORS = {f"prior_{hours or 'undecayed'}": hours for hours in (*HALF_LIVES, None)}  # signals, and their half-lives
# Where a combiner starts from: the towers' own probability, raised for co-visits and for the user's own items.
STARTING_WEIGHTS = {"prior_168.0": 1.0, "relative_recent_far": 0.7, "is_repeat": 1.0, "log_own_recent": 1.0}


def starting_combiner(has_click_towers: bool, seed: int) -> Combiner:
    towers = {TOWERS: 0.0, CLICK_TOWERS: 1.0} if has_click_towers else {TOWERS: 1.0}
    others = [
        *PRIORS,
        *(f"{scale}_{name}" for scale in ("log", "relative") for name in CoVisitsMember.SUMS),
        *(f"log_{name}" for name in ("history_clicks", "history_baskets")),
        *RepeatsMember.OF_THE_ITEM,
    ]
    return Combiner(towers | dict.fromkeys(others, 0.0) | STARTING_WEIGHTS, seed)


def stacked(signals: Signals, names: Sequence[str]) -> Floats:
    """[F, U, C]"""
    table = np.empty((len(names), *signals[TOWERS].shape), np.float32)
    for row, name in zip(table, names, strict=True):
        row[:] = signals[name]
    return table


class Blend(Shortlisting):
    def __init__(
        self,
        members: Mapping[str, Member],
        fallback: Popular,
        combiner: Combiner,
        strengths: Sequence[float],
        vectors: Towers,
    ) -> None:
        super().__init__(members, fallback)
        self.combiner, self._strengths, self._vectors = combiner, strengths, vectors

    @property
    def vectors(self) -> Towers:
        return self._vectors

    @cached_property
    def searches(self) -> Mapping[str, Towers]:
        return {name: member.towers for name, member in self.members.items() if isinstance(member, TowersMember)}

    def _combined(self, signals: Signals) -> Iterator[Floats]:
        table = stacked(signals, self.combiner.signals)
        logged, exposure_free = self._logged(table), signals[TOWERS]
        if any(self._strengths) and (is_repeat := signals["is_repeat"] > 0).any():
            as_if_new, exposure_free = table[:, is_repeat], exposure_free.copy()
            as_if_new[[name in RepeatsMember.OF_THE_ITEM for name in self.combiner.signals]] = 0
            exposure_free[is_repeat] += logged[is_repeat] - self._logged(as_if_new)
        for strength in self._strengths:
            yield (1 - strength) * logged + strength * exposure_free

    @torch.no_grad()
    def _logged(self, table: Floats) -> Floats:
        return cast(Floats, self.combiner(torch.from_numpy(table)).numpy())

    def _contributions(self, shortlist: Shortlist, places: Indices) -> Mapping[str, Floats]:
        """What an item's score would lose if the member thought of it as of the shortlist's average item."""
        is_item = shortlist.items != NONE
        shares = (is_item / is_item.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)
        signals = {name: np.broadcast_to(signal, shares.shape) for name, signal in shortlist.signals.items()}
        listed = {name: np.take_along_axis(signal, places, axis=1) for name, signal in signals.items()}
        usual = {
            name: np.broadcast_to((signal * shares).sum(axis=1, keepdims=True), places.shape)
            for name, signal in signals.items()
        }
        scores = next(self._combined(listed))
        return {
            member: scores - next(self._combined(listed | {name: usual[name] for name in own}))
            for member, own in shortlist.by_member.items()
        }
