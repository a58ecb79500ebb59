import ast
import os
from pathlib import Path

import pytest

import evenhand

PACKAGE = Path(evenhand.__file__).parent
FOLDERS = [Path(folder) for folder, _, names in os.walk(PACKAGE, followlinks=True) if "__init__.py" in names]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(PACKAGE.parent)))
def test_a_folder_is_small_enough_to_take_in_and_says_what_it_holds(folder):
    assert len(list(folder.glob("*.py"))) <= 15
    assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text()))
