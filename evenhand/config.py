"""The config file: its settings, and messages that say what is wrong with one."""

import difflib
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, field_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from evenhand.errors import UsageError
from evenhand.home import Home
from evenhand.spark_jobs.settings import CheckSettings, EventColumns, ItemColumns, Settings
from evenhand.training.settings import POPULAR, RecipeSettings

INCUMBENT = "incumbent"


class Events(EventColumns):
    path: str = Field(min_length=1)


class Items(ItemColumns):
    path: str = Field(min_length=1)


class Candidates(Settings):
    k: int = Field(default=50, ge=1)
    exclude_seen: bool = True


class Gate(Settings):
    keep_logged: float = Field(default=0.8, ge=0, le=1)
    tolerance: float = Field(default=0.1, ge=0, lt=1)


class Config(Settings):
    name: str = Field(min_length=1, max_length=200)
    home: str = Field(min_length=1)
    timezone: str = "UTC"
    window_days: int = Field(default=28, ge=1, le=36_500)
    exclude_days: tuple[date, ...] = ()
    max_clicks_per_user: int = Field(default=2000, ge=1)
    events: Events
    items: Items | None = None
    checks: CheckSettings = CheckSettings()
    models: tuple[RecipeSettings, ...] = Field(default=("auto", "sampled-softmax"), validate_default=True)
    candidates: Candidates = Candidates()
    gate: Gate = Gate()

    _file: Path = PrivateAttr()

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

    @field_validator("models")
    @classmethod
    def _with_popular(cls, models: tuple[RecipeSettings, ...]) -> tuple[RecipeSettings, ...]:
        if not models:
            raise ValueError("list at least one recipe")
        if all(model.recipe != POPULAR for model in models):
            models = (*models, RecipeSettings.model_validate(POPULAR))
        names = [INCUMBENT, *(model.name for model in models)]
        if taken := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name `{taken[0]}` is taken; give each entry a `name` of its own")
        return models

    @property
    def file(self) -> Path:
        return self._file

    @property
    def storage(self) -> Home:
        return Home(self.resolve(self.home).resolve())

    def resolve(self, path: str) -> Path:
        """Relative paths start at the config file."""
        return self._file.parent / Path(path).expanduser()

    def model(self, name: str) -> RecipeSettings:
        return next(model for model in self.models if model.name == name)


def load_config(file: Path) -> Config:
    try:
        with file.open("rb") as stream:
            content = YAML(typ="safe", pure=True).load(stream)
    except OSError as error:
        raise UsageError(f"The config {file} cannot be read: {error.strerror}.") from error
    except (YAMLError, ValueError) as error:
        raise UsageError(f"{file} is not valid YAML: {' '.join(str(error).split('To suppress')[0].split())}") from error
    try:
        config = Config.model_validate({} if content is None else content)
    except ValidationError as error:
        raise UsageError(f"{file}: " + "; ".join(_describe(error.errors())) + ".") from error
    config._file = file.absolute()
    return config


def _describe(errors: list[ErrorDetails]) -> Iterator[str]:
    meant = {(*error["loc"][:-1], _closest_key(error["loc"])) for error in errors if error["type"] == "extra_forbidden"}
    for error in errors:
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
        if error["type"] == "extra_forbidden":
            close = _closest_key(error["loc"])
            hint = (
                f"did you mean `{close}`?" if close else f"the keys there are {', '.join(_keys_beside(error['loc']))}"
            )
            yield f"`{where}` is not a setting ({hint})"
        elif error["type"] == "missing":
            if error["loc"] not in meant:
                yield f"`{where}` is missing"
        elif error["type"] == "model_type":
            yield f"{f'`{where}`' if where else 'the file'} must hold `key: value` settings"
        elif error["type"] == "tuple_type":
            yield f"`{where}` must be a list, like [{error['input'] or 'a, b'}]"
        elif error["type"] == "value_error":
            yield f"`{where}`: {error['ctx']['error']}"
        else:
            yield f"`{where}`: {error['msg'].replace('Input', 'it')}, not {error['input']!r:.60}"


def _closest_key(location: tuple[int | str, ...]) -> str | None:
    return next(iter(difflib.get_close_matches(str(location[-1]).lower(), _keys_beside(location), n=1)), None)


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    section: Any = Config
    for key in location[:-1]:
        if isinstance(key, str):
            kind = section.model_fields[key].annotation
            section = next(
                one for one in (kind, *get_args(kind)) if isinstance(one, type) and issubclass(one, BaseModel)
            )
    return list(section.model_fields)
