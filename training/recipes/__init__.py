"""A recipe composes an encoder, negatives and a loss. The one trainer runs them all."""

from ..settings import RecipeSettings
from ..vocabulary import Vocabulary
from .clrec import QueueContrast
from .recipe import Recipe
from .sampled_softmax import SampledSoftmax

__all__ = ["Recipe", "build_recipe"]

_BY_NEGATIVES: dict[str, type[Recipe]] = {"queue": QueueContrast, "popularity": SampledSoftmax}


def build_recipe(settings: RecipeSettings, vocabulary: Vocabulary) -> Recipe:
    return _BY_NEGATIVES[settings.negatives](settings, vocabulary)
