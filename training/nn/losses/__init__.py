"""Losses over vectors. A score is an inner product, with any temperature already in the user's vectors. They may
import `negatives` and all below it.
"""

from ...data.vocabulary import Vocabulary
from ...settings.recipe import RecipeSettings
from ..towers import ItemTower
from .binary import Binary
from .loss import Loss
from .pointwise import Pointwise
from .preference import Preference
from .softmax import Ipw, Softmax

__all__ = ["Loss", "Pointwise", "build_loss"]


def build_loss(settings: RecipeSettings, vocabulary: Vocabulary, items: ItemTower) -> Loss:
    part = settings.loss
    match part.kind:
        case "softmax":
            return Softmax(part.debias, len(vocabulary))
        case "ipw":
            return Ipw(part.clip, len(vocabulary))
        case "binary":
            return Binary()
        case "preference":
            return Preference(part, ItemTower(settings, vocabulary) if part.point_tower == "own" else items)
        case "pointwise":
            return Pointwise(part, len(vocabulary))
