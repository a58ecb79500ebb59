"""The config's JSON Schema, for editors. It allows the short forms that pydantic's own would not know."""

from typing import Any

from evenhand.config.settings import INHERITED, Config
from evenhand.training.settings.presets import PRESETS


def config_schema() -> dict[str, Any]:
    schema: dict[str, Any] = _loosened(Config.model_json_schema())
    sections = schema["$defs"]
    sections["Impressions"]["required"] = [key for key in sections["Impressions"]["required"] if key not in INHERITED]
    recipe = {"anyOf": [{"enum": list(PRESETS)}, {"type": "string", "pattern": r"^\w[\w.]*[.:]\w+$"}]}
    entry = sections["RecipeSettings"] | {"required": ["recipe"]}
    entry["properties"]["recipe"] = recipe
    for name, section in sections.items():
        if name != "Feature" and (kind := section.get("properties", {}).get("kind")):  # a part of a recipe
            sections[name] = {"anyOf": [kind, section | {"required": []}]}
    sections["RecipeSettings"] = {"anyOf": [recipe, entry]}
    sections["Feature"] = {"anyOf": [{"type": ["string", "number"]}, sections["Feature"]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _loosened(node: Any) -> Any:
    """A part may leave out its kind, so that several kinds can match it."""
    if isinstance(node, list):
        return list(map(_loosened, node))
    if not isinstance(node, dict):
        return node
    kept = {key: inner for key, inner in node.items() if key not in ("discriminator", "title")}
    return {"anyOf" if key == "oneOf" else key: _loosened(inner) for key, inner in kept.items()}
