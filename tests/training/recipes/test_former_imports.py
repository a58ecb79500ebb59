"""The source of an own recipe is stored with its weights, so it must load whatever has moved since."""

from importlib import import_module

import pytest

from evenhand.training.data.training_stats import TrainingStats
from evenhand.training.errors import TrainingError
from evenhand.training.nn.losses.softmax import log_partition
from evenhand.training.nn.negatives import Negatives
from evenhand.training.nn.negatives.sampler import NegativeSampler
from evenhand.training.nn.unique_items import UniqueItems
from evenhand.training.recipes.custom import recipe_class
from evenhand.training.recipes.former_imports import MOVED, RENAMED
from evenhand.training.settings.correction import Correction
from evenhand.training.settings.recipe import RecipeSettings


def imported(statement, name):
    source = f"""
from evenhand.training.recipes import Composed
{statement}
class Own(Composed):
    found = [{name}]
"""
    return recipe_class("mine:Own", source.encode()).found[0]


@pytest.mark.parametrize(
    ("statement", "name", "expected"),
    [
        ("from evenhand.training.outlook import Outlook", "Outlook", TrainingStats),
        ("from evenhand.training.settings import Dial as Knob, RecipeSettings", "Knob", Correction),
        ("from evenhand.training.settings.recipe import RecipeSettings", "RecipeSettings", RecipeSettings),
        ("from evenhand.training.negatives import Negatives", "Negatives", NegativeSampler),
        ("from evenhand.training.nn.negatives import Negatives", "Negatives", Negatives),
        ("from evenhand.training.negatives.rivals import *", "Rivals", Negatives),
        ("from evenhand.training import tally", "tally.Tally", UniqueItems),
        ("from evenhand.training.losses import softmax", "softmax.log_partition", log_partition),
        ("from evenhand.training.settings import correction", "correction.Correction", Correction),
    ],
)
def test_former_and_current_imports_find_todays_code(statement, name, expected):
    assert imported(statement, name) is expected


def test_every_move_and_new_name_leads_somewhere():
    modules = [import_module(f"evenhand.training.{name}") for names in MOVED.values() for name in names]

    assert {*RENAMED.values()} <= {name for module in modules for name in vars(module)}


def test_a_name_that_never_was_is_an_error_that_names_the_recipe():
    with pytest.raises(TrainingError, match=r"`mine:Own` cannot be imported: ImportError.*Nothing"):
        imported("from evenhand.training.outlook import Nothing", "Nothing")
