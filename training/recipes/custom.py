"""A user's own recipe, run from its source, which is kept with the weights."""

import builtins
import hashlib
import sys
from functools import cache
from types import ModuleType
from typing import Any

from ..errors import TrainingError
from ..settings.recipe import IMPORT_PATH
from .former_imports import INSTALLED_AS, RUNNING_AS, training_module
from .recipe import Recipe


@cache
def recipe_class(import_path: str, source: bytes) -> type[Recipe]:
    path = IMPORT_PATH.fullmatch(import_path)
    assert path
    module = ModuleType(f"{RUNNING_AS}_recipe_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__package__ = path["module"].rpartition(".")[0]
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path["module"], "exec"), vars(module))
    except Exception as error:
        raise TrainingError(f"The recipe `{import_path}` cannot be imported: {error!r}.") from error
    found = getattr(module, path["name"], None)
    if not (isinstance(found, type) and issubclass(found, Recipe)):
        raise TrainingError(f"`{import_path}` is not a subclass of {INSTALLED_AS}.recipes.Recipe.")
    return found


def _import(name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
    """`import` as the recipe sees it: names from evenhand come from the copy of this package that is running."""
    if fromlist and not level and f"{name}.".startswith(f"{INSTALLED_AS}."):
        return training_module(name.removeprefix(INSTALLED_AS).lstrip("."))
    return builtins.__import__(name, scope, local, fromlist, level)
