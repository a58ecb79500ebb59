"""The manual against the product."""

import json
import re
import shlex
from pathlib import Path
from typing import get_args

import jsonschema
import pytest
from ruamel.yaml import YAML

from evenhand.cli import parser
from evenhand.config.schema import config_schema
from evenhand.config.settings import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
LEAST = {"name": "n", "home": "h", "events": {"path": "p", "user": "u", "item": "i", "time": "t"}}


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/config.schema.json").read_text()) == config_schema()


def test_the_schema_and_the_product_accept_every_example():
    blocks = [text for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL) if not text.startswith(" ")]
    texts = [*blocks, *(file.read_text() for file in (ROOT / "examples").glob("*.yaml"))]
    items = {"items": {"path": "p", "id": "i", "features": ["f"]}}

    assert len(texts) > 10
    for config in (LEAST | items | YAML(typ="safe", pure=True).load(text) for text in texts):
        Config.model_validate(config)
        jsonschema.validate(json.loads(json.dumps(config, default=str)), config_schema())


@pytest.mark.parametrize(
    "change", [{"window": 3}, {"models": ["sasrek"]}, {"models": [{"recipe": "u2u", "loss": "x"}]}]
)
def test_the_schema_refuses_a_mistake(change):
    assert not jsonschema.Draft202012Validator(config_schema()).is_valid(LEAST | change)


def test_every_command_in_an_example_is_one_that_the_product_takes():
    lines = [line for block in re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL) for line in block.splitlines()]
    calls = [shlex.split(line, comments=True) for line in lines if line.startswith("evenhand ")]

    assert len(calls) > 15
    for _, *words in calls:
        # The runbook says once that each of its commands takes the config.
        assert parser().parse_args(words if "-c" in words or words[0] == "init" else [*words, "-c", "c"]).command


def defaults(section, path=()):
    """Of each setting whose default is a number or a truth value, by its path."""
    found = {}
    for name, field in section.model_fields.items():
        for inner in (
            kind for kind in (field.annotation, *get_args(field.annotation)) if hasattr(kind, "model_fields")
        ):
            found |= defaults(inner, (*path, name))
        if isinstance(field.default, bool | int | float):
            found[(*path, name)] = field.default
    return found


def stated_defaults():
    """(setting, value) from every table with a column of defaults. A row may have several of each."""
    for table in re.findall(r"^\|[^|\n]*\| Default \|.*\n(?:\|.*\n)+", MANUAL, re.MULTILINE):
        for row in table.splitlines()[2:]:
            names, values = re.findall(r"`([\w.]+)`", row.split("|")[1]), row.split("|")[2].strip().split(", ")
            yield from zip(names, values, strict=False)


def test_the_manual_states_the_true_default_of_every_number_and_switch():
    stated = list(stated_defaults())

    # A recipe's parts have theirs in a table of another shape.
    for path, default in (
        (path, value) for path, value in defaults(Config).items() if path[0] != "models" or not path[2:]
    ):
        values = {value.replace(",", "") for name, value in stated if f".{'.'.join(path)}".endswith(f".{name}")}
        assert str(default).lower() in values, path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
