"""A config's settings, and the rules that hold between them."""

import difflib
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, PrivateAttr, ValidationError, ValidationInfo, field_validator, model_validator

from evenhand.config.execution import Execution
from evenhand.config.log import Events, Impressions, Items, Log, beside, has_impressions
from evenhand.config.messages import describe
from evenhand.config.policies import Arrival, Candidates, CheckSettings, Gate, Retention
from evenhand.errors import UsageError
from evenhand.spark_jobs.settings import Settings
from evenhand.storage.layout import Home
from evenhand.training.settings.correction import HALF_LIVES
from evenhand.training.settings.evidence import Evidence
from evenhand.training.settings.lists import ListRule
from evenhand.training.settings.presets import BASELINES, POPULAR, BaselineName
from evenhand.training.settings.recipe import RecipeSettings

INCUMBENT = "incumbent"
INHERITED = ("user", "item", "time", "time_format", "missing")  # by `impressions` from `events`
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Config(Settings):
    name: str = Field(min_length=1, max_length=200)
    home: str = Field(min_length=1)
    timezone: str = "UTC"
    window_days: int = Field(default=28, ge=1, le=36_500)
    history_days: int | None = Field(default=None, ge=1, le=36_500)
    exclude_days: tuple[date, ...] = ()
    quiet_days: tuple[str, ...] = ()
    max_clicks_per_user: int = Field(default=2000, ge=1)
    events: Events
    impressions: Impressions | None = None
    items: Items | None = None
    checks: CheckSettings = CheckSettings()
    baselines: tuple[BaselineName, ...] = BASELINES
    models: tuple[RecipeSettings, ...] = Field(default=("auto", "sampled-softmax"), validate_default=True)
    warm_start: bool = False
    cold_start_days: int = Field(default=14, ge=1)
    candidates: Candidates = Candidates()
    evidence: Literal["auto", Evidence] = "auto"
    judge: Literal["auto", "next-day", "next-click"] = "auto"
    gate: Gate = Gate()
    arrival: Arrival = Arrival()
    retention: Retention = Retention()
    execution: Execution = Execution()

    _file: Path = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _with_impressions_spelt_as_events(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and all(isinstance(given.get(key), dict) for key in ("events", "impressions"))):
            return given
        shared = {key: value for key, value in given["events"].items() if key in INHERITED}
        return given | {"impressions": shared | given["impressions"]}

    @field_validator("name")
    @classmethod
    def _can_be_registered(cls, name: str) -> str:
        if set(name) & set("/:@\\") or name != name.strip() or not name.isprintable():
            raise ValueError("a registered model's name cannot hold / : @ or \\, or begin or end with a space")
        return name

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            close = difflib.get_close_matches(name, available_timezones(), n=1) or ["Europe/Lisbon"]
            raise ValueError(f"`{name}` is not a time zone; write it like `{close[0]}`") from None
        return name

    @field_validator("quiet_days", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _as_weekdays_and_dates(cls, days: Any) -> list[str]:
        return [_quiet_day(str(day)) for day in (days if isinstance(days, list | tuple) else [days])]

    @field_validator("models")
    @classmethod
    def _with_baselines(cls, models: tuple[RecipeSettings, ...], known: ValidationInfo) -> tuple[RecipeSettings, ...]:
        if not models:
            raise ValueError("list at least one recipe")
        wanted = {POPULAR, *known.data.get("baselines", ())} - {model.recipe for model in models}
        models = (*models, *(RecipeSettings.model_validate(recipe) for recipe in BASELINES if recipe in wanted))
        names = [INCUMBENT, *(model.name for model in models)]
        if taken := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name `{taken[0]}` is taken; give each entry a `name` of its own")
        return models

    @model_validator(mode="after")
    def _feeds_its_models(self) -> Self:
        if reason := next(filter(None, map(self._refusal, self.models)), None):
            raise ValueError(reason)
        return self

    @model_validator(mode="after")
    def _has_its_evidence(self) -> Self:
        if not self.evidence_ladder:
            need = "events.random" if self.evidence == "random" else "`impressions`, or events.outcome with `positive`"
            raise ValueError(f"`evidence: {self.evidence}` needs {need}")
        return self

    @model_validator(mode="after")
    def _fixes_a_model_that_it_has(self) -> Self:
        fixed = self.gate.fixed
        if fixed is None:
            return self
        names = [model.name for model in self.models]
        if fixed.model not in names:
            raise ValueError(f"`gate.fixed.model` must be one of `models`: {', '.join(names)}")
        if fixed.strength is None and self.model(fixed.model).strength == "auto":
            raise ValueError(f"`gate.fixed` needs a `strength`, as that of `{fixed.model}` is otherwise tuned each day")
        if fixed.strength is not None and self.model(fixed.model).is_baseline:
            raise ValueError(f"`{fixed.model}` is a baseline, so `gate.fixed` takes no strength for it")
        if fixed.half_life_hours not in (None, *HALF_LIVES):
            raise ValueError(f"`gate.fixed.half_life_hours` must be null or one of {HALF_LIVES}")
        return self

    @model_validator(mode="after")
    def _keeps_its_window(self) -> Self:
        if self.days_read < self.window_days:
            raise ValueError(f"`history_days` includes the window, so it must be at least {self.window_days}")
        if (self.retention.events_days or self.days_read) < self.days_read:
            raise ValueError(f"`retention.events_days` must cover the {self.days_read} days that a run reads")
        return self

    @model_validator(mode="after")
    def _has_tables_that_fit(self) -> Self:
        if self.impressions and self.events.outcome and not self.events.outcome.positive:
            raise ValueError("`impressions` cannot go with ratings, as a low rating would count as an impression")
        if self.impressions and len(self.impressions.user) > len(self.events.user):
            raise ValueError("`impressions.user` lists more columns than `events.user`, which it must follow in order")
        return self

    @property
    def days_read(self) -> int:
        return self.history_days or self.window_days

    @property
    def has_impressions(self) -> bool:
        return has_impressions(self.events, self.impressions)

    def is_quiet(self, day: date) -> bool:
        return str(day) in self.quiet_days or WEEKDAYS[day.weekday()] in self.quiet_days

    def reason_to_skip(self, day: date) -> str | None:
        if day in self.exclude_days:
            return f"{day} is listed in exclude_days, so it has no run."
        return f"{day} is one of the quiet_days, so it has no run." if self.is_quiet(day) else None

    @property
    def evidence_ladder(self) -> list[Evidence]:
        """The kinds of evidence to try, best first."""
        has: dict[Evidence, bool] = {
            "random": any(table and table.random for table in (self.events, self.impressions)),
            "impressions": self.has_impressions,
            "clicks": True,
        }
        return [kind for kind in has if has[kind] and self.evidence in ("auto", kind)]

    def _refusal(self, model: RecipeSettings) -> str | None:
        features = [feature.name for feature in self.items.features] if self.items else []
        need = model.unmet_need(bool(self.events.outcome or self.impressions), self.has_impressions, features)
        return need and f"`{model.name}` {need}"

    @property
    def needs_pairs(self) -> bool:
        return any(model.needs_pairs for model in self.models)

    @property
    def needs_co_visits(self) -> bool:
        return any(model.needs_co_visits for model in self.models)

    @property
    def has_baskets(self) -> bool:
        """Whether nothing orders the clicks that share a time."""
        return self.events.order is None

    @property
    def list_rule(self) -> ListRule:
        return ListRule(self.candidates.k, self.candidates.exclude_seen, self.has_baskets)

    @property
    def file(self) -> Path:
        return self._file

    def located_at(self, file: Path) -> Self:
        """Tell it the file that its relative paths start at."""
        self._file = file.absolute()
        return self

    @property
    def storage(self) -> Home:
        return Home(beside(self._file, self.home).resolve())

    @property
    def log(self) -> Log:
        return Log(self.events, self.impressions, self.items, self.timezone, self._file, self.storage.root)

    def model(self, name: str) -> RecipeSettings:
        return next(model for model in self.models if model.name == name)

    def entry_or_recipe(self, name: str) -> RecipeSettings:
        """The entry of `models` with this name or, failing that, this recipe; or else the recipe as it comes."""
        if listed := [model for model in self.models if model.name == name] or [
            model for model in self.models if model.recipe == name
        ]:
            return listed[0]
        try:
            model = RecipeSettings.model_validate(name)
        except ValidationError as error:
            raise UsageError(f"--model: {describe(error, RecipeSettings)}") from error
        if reason := self._refusal(model):
            raise UsageError(f"{reason}.")
        return model


def _quiet_day(text: str) -> str:
    if weekday := next((day for day in WEEKDAYS if text.lower() in (day, day[:3], f"{day}s")), None):
        return weekday
    try:
        return str(date.fromisoformat(text))
    except ValueError:
        raise ValueError(f"`{text}` is neither a weekday like `sunday` nor a date like 2026-12-25") from None
