"""A recipe is two towers and a way to train them, and a model is a recipe's weights with their vocabulary. Users
subclass what this package exports. It may import `nn` and all below it.
"""

from .composed import Composed
from .recipe import Recipe

__all__ = ["Composed", "Recipe"]
