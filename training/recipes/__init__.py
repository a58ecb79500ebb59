"""A recipe is two towers and a way to train them. The one trainer runs them all."""

from .composed import Composed
from .recipe import Recipe

__all__ = ["Composed", "Recipe"]
