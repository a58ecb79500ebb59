"""A user's own recipe, run from its source, which is kept with the weights."""

import ast
import hashlib
import sys
from functools import cache
from types import ModuleType

from ..errors import TrainingError
from ..settings import IMPORT_PATH
from .recipe import Recipe

INSTALLED_AS = "evenhand.training"
RUNNING_AS = __name__.removesuffix(".recipes.custom")  # differs inside a registered model


@cache
def recipe_class(import_path: str, source: bytes) -> type[Recipe]:
    path = IMPORT_PATH.fullmatch(import_path)
    assert path
    module = ModuleType(f"{RUNNING_AS}_recipe_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__package__ = path["module"].rpartition(".")[0]
    sys.modules[module.__name__] = module
    try:
        tree = ast.parse(source, path["module"])
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith(f"{INSTALLED_AS}."):
                node.module = RUNNING_AS + str(node.module).removeprefix(INSTALLED_AS)
        exec(compile(tree, path["module"], "exec"), vars(module))
    except Exception as error:
        raise TrainingError(f"The recipe `{import_path}` cannot be imported: {error!r}.") from error
    found = getattr(module, path["name"], None)
    if not (isinstance(found, type) and issubclass(found, Recipe)):
        raise TrainingError(f"`{import_path}` is not a subclass of {INSTALLED_AS}.recipes.Recipe.")
    return found
