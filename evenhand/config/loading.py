"""Read a config file."""

import re
from pathlib import Path

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from evenhand.config.messages import describe
from evenhand.config.settings import Config
from evenhand.errors import UsageError
from evenhand.spark_jobs.reading.text import decoded

TO_FILL = "???"  # where `init` could not tell


def load_config(file: Path, needs_times: bool = True) -> Config:
    try:
        config = parse_config(decoded(file.read_bytes()), file)
    except OSError as error:
        raise UsageError(f"The config {file} cannot be read: {error.strerror}.") from error
    if needs_times and (timeless := [name for name, table in config.log.tables.items() if table.time is None]):
        raise UsageError(f"{file}: `{timeless[0]}.time` is missing. Only `benchmark --test` can do without it.")
    return config


def parse_config(text: str, file: Path) -> Config:
    if unfilled := re.search(rf"^ *(\w+): {re.escape(TO_FILL)}", text, re.MULTILINE):
        raise UsageError(f"{file}: `{unfilled[1]}` is still {TO_FILL}. The top of the file says what to put there.")
    try:
        content = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid YAML: {' '.join(str(error).split('To suppress')[0].split())}") from error
    try:
        config = Config.model_validate({} if content is None else content)
    except ValidationError as error:
        raise UsageError(f"{file}: {describe(error, Config)}.") from error
    return config.located_at(file)
