"""The settings of a config that say what may be published, when a run starts and what is kept."""

from datetime import date
from typing import Literal

from pydantic import Field, JsonValue

from evenhand.spark_jobs.settings import Settings
from evenhand.training.settings.recipe import LONGEST_LIST


class Candidates(Settings):
    k: int = Field(default=50, ge=1, le=LONGEST_LIST)
    exclude_seen: bool = True
    index_from: int = Field(default=200_000, ge=1000)  # eligible items


class FixedModel(Settings):
    """One model that is served every day, with one popularity correction, as an A/B test needs."""

    model: str
    strength: float | None = Field(default=None, ge=0, le=1)  # None: the entry's own
    half_life_hours: float | None = 24


class Fixed(FixedModel):
    until: date | None = None


class Gate(Settings):
    keep_logged: float = Field(default=0.8, ge=0, le=1)
    tolerance: float = Field(default=0.1, ge=0, lt=1)
    fixed: Fixed | None = None
    approval: bool = False

    def fixed_on(self, day: date) -> FixedModel | None:
        if self.fixed is None or day > (self.fixed.until or day):
            return None
        return FixedModel(**self.fixed.model_dump(exclude={"until"}))


class Arrival(Settings):
    """When a scheduled run takes its day's files to be there."""

    marker: str | None = Field(default=None, min_length=1)
    delay_hours: float = Field(default=2, ge=0)
    grace_minutes: float = Field(default=15, ge=0)
    timeout_hours: float = Field(default=12, gt=0)


class Retention(Settings):
    runs_days: int = Field(default=30, ge=1, le=36_500)
    rollbacks: int = Field(default=7, ge=1)
    events_days: int | None = Field(default=None, ge=1, le=36_500)


class ListChecks(Settings):
    """The least that new lists must keep of what the published ones have."""

    min_users_share: float = Field(default=0.6, ge=0, le=1)
    min_length_share: float = Field(default=0.8, ge=0, le=1)
    min_listed_share: float = Field(default=0.85, ge=0, le=1)
    min_distinct_share: float = Field(default=0.2, ge=0, le=1)


class Expectation(Settings):
    """One of the user's own, in the form that Great Expectations stores it in."""

    type: str
    kwargs: dict[str, JsonValue] = {}
    table: Literal["events", "items"] = "events"


class CheckSettings(Settings):
    """When a day's data, or the lists made from it, must not be published."""

    max_unreadable_share: float = Field(default=0.01, ge=0, le=1)
    min_volume_share: float = Field(default=0.2, ge=0, le=1)
    max_silent_hours: float = Field(default=6, gt=0)
    min_usual_events: int = Field(default=1000, ge=0)
    max_known_items_drop: float = Field(default=0.3, ge=0, le=1)
    min_returning_share: float = Field(default=0.25, ge=0, le=1)
    max_single_share: float = Field(default=0.5, ge=0, le=1)
    min_catalogue_share: float = Field(default=0.5, ge=0, le=1)
    expectations: tuple[Expectation, ...] = ()
    lists: ListChecks = ListChecks()
