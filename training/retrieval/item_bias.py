"""The part of a score that depends on the item alone: its corrected popularity, and whether it is eligible."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..data.item_stats import ItemStats
from ..data.vocabulary import Indices
from ..recipes.model import Model
from ..settings.correction import Correction


@dataclass(frozen=True)
class ItemBias:
    """Each is [M]. An item that is not eligible has -inf."""

    personal: NDArray[np.float32]  # added to the network's score
    prior: NDArray[np.float32]  # the whole score, for a user with no history

    @classmethod
    def of(cls, model: Model, item_stats: ItemStats, correction: Correction) -> "ItemBias":
        learned = model.network.log_prior() if model.network else None
        prior = item_stats.log_prior(correction.half_life) if learned is None else learned.detach().cpu().numpy()
        if learned is not None:
            personal = (1 - (correction.strength or 0)) * prior
        elif correction.strength is None:
            personal = np.zeros_like(prior)
        else:
            # A likelihood score holds the window's popularity, which comes out before the prior goes in.
            native = (1 - model.settings.towers.native_strength) * item_stats.log_prior(None)
            personal = (1 - correction.strength) * item_stats.with_new_items_lifted(prior) - native
        return cls(*(np.where(item_stats.eligible, bias, -np.inf).astype(np.float32) for bias in (personal, prior)))

    def without(self, items: Indices) -> "ItemBias":
        if not len(items):
            return self
        personal, prior = self.personal.copy(), self.prior.copy()
        personal[items] = prior[items] = -np.inf
        return ItemBias(personal, prior)
