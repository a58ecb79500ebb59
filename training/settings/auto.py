"""What `auto` becomes on the data at hand. Imports no torch."""

from dataclasses import dataclass

from . import parts
from .presets import AUTO, PRESETS, SLOTS, Entry, overridden
from .recipe import RecipeSettings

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
ITEM_SSL_WEIGHTS = {"clicks": 0.05, "impressions": 0.01}


@dataclass(frozen=True)
class DataProfile:
    """What `auto` needs to know about a log."""

    has_features: bool
    has_unclicked: bool = False  # impressions to learn from
    evidence: str = "clicks"  # the best kind that there is enough of

    @property
    def suits_impressions(self) -> bool:
        """Clicks as evidence would reject a model that has learned the click rate, however good it is."""
        return self.has_unclicked and self.evidence in ("impressions", "random")


def resolve_auto(settings: RecipeSettings, data: DataProfile) -> RecipeSettings:
    """The full settings of `auto` for the data. Other recipes are returned as they are.

    Whatever the user's entry sets stays as it is, and an entry with parts of its own stays on clicks.
    """
    if settings.recipe != AUTO:
        return settings
    uses_impressions = data.suits_impressions and not settings.written.keys() & {*SLOTS, "score"}
    preset = ON_IMPRESSIONS if uses_impressions else ON_CLICKS
    if data.has_features and settings.tower.features:
        weight = ITEM_SSL_WEIGHTS["impressions" if uses_impressions else "clicks"]
        preset = preset | {"tasks": [{"kind": "ssl-cfm", "weight": weight}]}
    return RecipeSettings.model_validate({"recipe": AUTO} | overridden(PRESETS[AUTO] | preset, settings.written))


def click_tower_settings(settings: RecipeSettings) -> RecipeSettings | None:
    """Of the contrastive towers that a blend trains beside towers that learn from impressions."""
    if not (settings.blend and settings.has_own_prior):
        return None
    shared = settings.model_dump(include={"name", "width", "history", "epochs", "catch_up_epochs", "precision", "seed"})
    entry = RecipeSettings.model_validate({"recipe": AUTO, "tower": {"features": settings.tower.features}, **shared})
    has_features = any(isinstance(task, parts.ItemSSL) for task in settings.active_tasks)
    return resolve_auto(entry, DataProfile(has_features)).towers
