"""The part of a score that depends on the item alone: the dial's share of the prior, and eligibility."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .model import Model
from .moment import Moment
from .settings import Dial
from .vocabulary import NONE


@dataclass(frozen=True)
class ItemTerms:
    """Each is [M]. An item that is not eligible has -inf."""

    personal: NDArray[np.float32]  # added to the network's score
    prior: NDArray[np.float32]  # the whole score, for a user with no history

    @classmethod
    def of(cls, model: Model, moment: Moment, dial: Dial) -> "ItemTerms":
        learned = model.network.log_prior() if model.network else None
        prior = moment.log_prior(dial.half_life) if learned is None else learned.detach().cpu().numpy()
        if learned is not None:
            personal = (1 - (dial.strength or 0)) * prior
        elif dial.strength is None:
            personal = np.zeros_like(prior)
        else:
            # A likelihood score holds the window's popularity, which comes out before the prior goes in.
            native = (1 - model.settings.native_strength) * moment.log_prior(None)
            personal = (1 - dial.strength) * moment.with_new_items_lifted(prior) - native
        return cls(*(np.where(moment.eligible, term, -np.inf).astype(np.float32) for term in (personal, prior)))

    def without(self, items: NDArray[np.int64]) -> "ItemTerms":
        personal, prior = self.personal.copy(), self.prior.copy()
        personal[items[items != NONE]] = prior[items[items != NONE]] = -np.inf
        return ItemTerms(personal, prior)
