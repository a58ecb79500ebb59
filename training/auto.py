"""What `auto` becomes on the data at hand. Imports no torch."""

from typing import Any

from .presets import AUTO, PRESETS, SLOTS, Entry, overridden
from .settings import RecipeSettings

ON_CLICKS: Entry = {"budget": 600_000}
ON_IMPRESSIONS: Entry = {
    "negatives": "impressions",
    "loss": "pointwise",
    "temperature": 0.2,
    "tower": {"spread": 1},
    "batch_size": 2048,
    "learning_rate": 0.004,
    "budget": 3_000_000,
}
ITEM_VIEWS = {"clicks": 0.1, "impressions": 0.01}  # the task's weight


def suited(settings: RecipeSettings, has_features: bool, evidence: str | None) -> RecipeSettings:
    """`auto` learns from impressions only where better evidence than clicks will judge it.

    Whatever the user's entry has changed stays as it is, and an entry with parts of its own stays on clicks.
    """
    if settings.recipe != AUTO:
        return settings
    plain = RecipeSettings.model_validate(AUTO).model_dump()
    own: dict[str, Any] = {key: value for key, value in settings.model_dump().items() if value != plain[key]}
    uses_impressions = evidence in ("random", "impressions") and not own.keys() & {*SLOTS, "score"}
    preset = ON_IMPRESSIONS if uses_impressions else ON_CLICKS
    if has_features and settings.tower.features:
        weight = ITEM_VIEWS["impressions" if uses_impressions else "clicks"]
        preset = preset | {"tasks": [{"kind": "ssl-cfm", "weight": weight}]}
    return RecipeSettings.model_validate({"recipe": AUTO} | overridden(PRESETS[AUTO] | preset, own))
