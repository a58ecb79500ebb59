"""The manual against the product."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from evenhand.cli import parser
from evenhand.config import Config
from evenhand.config_schema import config_schema

ROOT = Path(__file__).parents[2]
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


def test_every_setting_and_command_is_in_the_manual():
    schema = config_schema()
    sections = [schema, *(section.get("anyOf", [section])[-1] for section in schema["$defs"].values())]
    names = {name for section in sections for name in section.get("properties", ())} | {*parser()._actions[-1].choices}
    quoted = " ".join(re.findall(r"`+([^`]+)`+", MANUAL))

    assert names - {*re.findall(r"\w+", quoted)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
