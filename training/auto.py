"""What `auto` becomes on the data at hand. Imports no torch."""

from .presets import AUTO, PRESETS, SLOTS, Entry, overridden
from .settings import RecipeSettings

ON_CLICKS: Entry = {"budget": 600_000, "temperature": 0.15}
ON_IMPRESSIONS: Entry = {
    "negatives": "impressions",
    "loss": "pointwise",
    "temperature": 0.2,
    "tower": {"spread": 1},
    "batch_size": 2048,
    "learning_rate": 0.004,
    "budget": 3_000_000,
}
ITEM_VIEWS = {"clicks": 0.05, "impressions": 0.01}  # the task's weight


def suited(settings: RecipeSettings, has_features: bool, has_impressions: bool) -> RecipeSettings:
    """`has_impressions` says that there are some to learn from, and better evidence than clicks to judge that.

    Whatever the user's entry sets stays as it is, and an entry with parts of its own stays on clicks.
    """
    if settings.recipe != AUTO:
        return settings
    uses_impressions = has_impressions and not settings.written.keys() & {*SLOTS, "score"}
    preset = ON_IMPRESSIONS if uses_impressions else ON_CLICKS
    if has_features and settings.tower.features:
        weight = ITEM_VIEWS["impressions" if uses_impressions else "clicks"]
        preset = preset | {"tasks": [{"kind": "ssl-cfm", "weight": weight}]}
    return RecipeSettings.model_validate({"recipe": AUTO} | overridden(PRESETS[AUTO] | preset, settings.written))
