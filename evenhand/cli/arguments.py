"""What the commands' arguments have in common."""

import argparse
import os
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path

from evenhand.config.execution import DEVICE_VARIABLE
from evenhand.config.loading import load_config
from evenhand.config.settings import Config
from evenhand.days import ONE_DAY, day_at
from evenhand.storage.manifests import require_known_format

Args = argparse.Namespace


class Commands:
    def __init__(self, parent: argparse.ArgumentParser) -> None:
        self._parsers = parent.add_subparsers(metavar="COMMAND", required=True)

    def add(
        self, name: str, action: Callable[[Args], None], does: str, takes_config: bool = True
    ) -> argparse.ArgumentParser:
        command = self._parsers.add_parser(name, help=does, description=does)
        command.set_defaults(command=action)
        if takes_config:
            command.add_argument("-c", "--config", type=Path, required=True, help="the YAML config")
        return command

    def group(self, name: str, does: str) -> "Commands":
        return Commands(self._parsers.add_parser(name, help=does, description=does))


def config_of(args: Args) -> Config:
    config = load_config(args.config)
    require_known_format(config.storage)
    if config.execution.training.device == "cpu":
        os.environ.setdefault(DEVICE_VARIABLE, "cpu")  # a registered version, which has no config, goes by it too
    return config


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)


def day(text: str) -> date:
    try:
        found = date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{text}` is not a date; write it like 2026-03-21") from None
    if not 1970 <= found.year <= 2100:
        raise argparse.ArgumentTypeError(f"{found} is not between 1970 and 2100")
    return found


def day_in_zone(text: str) -> Callable[[str], date]:
    """A date, `yesterday`, or `before:INSTANT` for the last day to have ended by then. It needs the time zone."""
    if text != "yesterday" and not text.startswith("before:"):
        fixed = day(text)
        return lambda timezone: fixed
    try:
        instant = datetime.now(UTC) if text == "yesterday" else datetime.fromisoformat(text.removeprefix("before:"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"write `{text}` like before:2026-03-22T02:00:00Z") from None
    return lambda timezone: day_at(instant.replace(tzinfo=instant.tzinfo or UTC), timezone) - ONE_DAY
