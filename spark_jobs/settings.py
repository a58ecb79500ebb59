"""What the jobs need to know about a log and a catalogue. Imports no Spark."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

MIN_EFFECTIVE_USERS = 200  # in each half of the holdout
MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "(null)", "None", "undefined", "\\N")
PADDING = " \t\u00a0"  # is no part of a cell
WHOLE_NUMBER = r"^(-?(?:0|[1-9]\d*))\.0$"  # as pandas writes one in a column with gaps

LONGEST_LINE = 2_000_000  # characters, as are the next
LONGEST_ID = 2000
MOST_FEATURES, MOST_VALUES = 64, 256  # of an item, and of one of its features

# strftime directives, and what Spark calls them.
TIME_DIRECTIVES = {
    "%Y": "yyyy", "%y": "yy", "%m": "M", "%b": "MMM", "%B": "MMMM", "%d": "d", "%H": "H", "%I": "h",
    "%p": "a", "%M": "mm", "%S": "ss", "%f": "SSSSSS", "%z": "[XXX][XX]",
}  # fmt: skip

Section = Literal["events", "impressions"]


def column_key(name: str) -> str:
    """The form in which column names are compared: `User_ID ` is `user_id`."""
    return name.strip().casefold()


def as_id(text: str) -> str:
    """Spelt as ingest spells it."""
    return re.sub(WHOLE_NUMBER, r"\1", text.strip(PADDING))


class Settings(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False):
    pass


def _as_texts(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    return [entry if entry is None or isinstance(entry, dict | list) else str(entry) for entry in values]


Texts = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(_as_texts, json_schema_input_type=str | float | bool | list[str | float | bool]),
]
"""One value, or a list of them."""


class Condition(Settings):
    """What a row's cell in one column must be, for the row to count."""

    column: str
    one_of: Texts | None = None
    none_of: Texts | None = None
    contains: Texts | None = None
    lacks: Texts | None = None
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if len(self.model_dump(exclude_none=True)) == 1:
            raise ValueError(f"give one of {', '.join(list(Condition.model_fields)[1:])}")
        return self


class Outcome(Settings):
    """Which rows are clicks. The others are impressions."""

    column: str
    positive: Texts | None = None
    at_least: float | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if (self.positive is None) == (self.at_least is None):
            raise ValueError("give either `positive` (the values that mean a click) or `at_least` (for ratings)")
        return self


class EventColumns(Settings):
    user: Texts  # the first that has an id counts
    item: str
    time: str | None = None  # only a benchmark with a test file can do without
    time_format: str | None = None
    order: str | None = None
    outcome: Outcome | None = None
    position: str | None = None
    random: str | None = None
    where: tuple[Condition, ...] = ()
    missing: tuple[str, ...] = MISSING

    @field_validator("time_format")
    @classmethod
    def _names_a_date(cls, value: str | None) -> str | None:
        if value is None:
            return None
        used = set(re.findall("%.?", value))
        has_date = "%d" in used and used & {"%Y", "%y"} and used & {"%m", "%b", "%B"}
        if not has_date or not used <= TIME_DIRECTIVES.keys() or ("%I" in used) != ("%p" in used):
            raise ValueError(
                f"write a whole date like '%d/%m/%Y %H:%M', from {' '.join(TIME_DIRECTIVES)} (%I needs %p)"
            )
        return value

    def columns(self, section: str = "events") -> dict[str, str]:
        """The columns in use, by the setting that names each."""
        named = {
            **{f"user[{place}]" if len(self.user) > 1 else "user": name for place, name in enumerate(self.user)},
            "item": self.item,
            "time": self.time,
            "order": self.order,
            "outcome.column": self.outcome.column if self.outcome else None,
            "position": self.position,
            "random": self.random,
            **{f"where[{place}].column": condition.column for place, condition in enumerate(self.where)},
        }
        return {f"{section}.{setting}": column for setting, column in named.items() if column is not None}


@dataclass(frozen=True)
class Layout:
    """How the files of one of the log's two tables are read."""

    section: Section
    rules: EventColumns
    prefixes: tuple[str, ...]  # what goes before an id from each of the user's columns

    @classmethod
    def of(cls, section: Section, rules: EventColumns, events: EventColumns | None = None) -> "Layout":
        """A session's id carries its column's name in `events`, so that session 7 is not user 7 in either table."""
        return cls(section, rules, ("", *(f"{column_key(name)}:" for name in (events or rules).user[1:])))

    def columns(self) -> dict[str, str]:
        return self.rules.columns(self.section)

    def user_columns(self) -> list[tuple[str, str]]:
        """Each with what goes before its ids."""
        return list(zip(self.rules.user, self.prefixes, strict=False))


class Feature(Settings):
    name: str
    kind: Literal["category", "number"] = "category"
    split: str | None = Field(default=None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _number_is_single(self) -> Self:
        if self.kind == "number" and self.split:
            raise ValueError("a feature of kind `number` has one value, so it takes no `split`")
        return self


class ItemColumns(Settings):
    id: str
    features: tuple[Feature, ...] = Field(default=(), max_length=MOST_FEATURES)
    available_from: str | None = None
    available_until: str | None = None

    @field_validator("features")
    @classmethod
    def _listed_once(cls, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        names = [column_key(feature.name) for feature in features]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"`{repeated[0]}` is listed twice")
        return features

    def columns(self) -> dict[str, str]:
        """The columns in use, by the setting that names each."""
        named = {
            "items.id": self.id,
            "items.available_from": self.available_from,
            "items.available_until": self.available_until,
        } | {f"items.features[{place}]": feature.name for place, feature in enumerate(self.features)}
        return {setting: column for setting, column in named.items() if column is not None}


class SparkSettings(Settings):
    master: str | None = None  # None: this machine's cores, or what spark-submit was given
    connection: str | None = None  # Airflow's, in place of a master
    settings: dict[str, bool | str] = {}

    @property
    def properties(self) -> dict[str, str]:
        return {key: str(value).lower() if isinstance(value, bool) else value for key, value in self.settings.items()}
