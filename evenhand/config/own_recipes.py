"""Find the source of a recipe that a config names by its import path."""

import importlib.util
import sys
from pathlib import Path

from evenhand.errors import UsageError
from evenhand.training.settings.recipe import IMPORT_PATH, RecipeSettings


def recipe_source(settings: RecipeSettings, config_folder: Path) -> bytes | None:
    """Of a module that is installed, or lies beside the config. None for a preset."""
    path = IMPORT_PATH.fullmatch(settings.recipe)
    if path is None:
        return None
    if str(config_folder) not in sys.path:
        sys.path.append(str(config_folder))
    importlib.invalidate_caches()
    try:
        spec = importlib.util.find_spec(path["module"])
    except ImportError:
        spec = None
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise UsageError(
            f"The recipe `{settings.recipe}` needs a Python module `{path['module']}`, and there is none "
            f"installed or in {config_folder}."
        )
    return Path(str(spec.origin)).read_bytes()
