"""The commands for a first config."""

import json
from pathlib import Path

from evenhand.cli.arguments import Args, Commands
from evenhand.errors import UsageError


def declare(commands: Commands) -> None:
    init = commands.add("init", _init, "look at a log, and write a config that suits it", takes_config=False)
    init.add_argument("logs", nargs="+", metavar="LOGS", help="a file, a folder or a glob")
    init.add_argument("--items", metavar="FILE", help="the catalogue")
    init.add_argument("-c", "--config", type=Path, default=Path("evenhand.yaml"), help="to write; default: %(default)s")
    init.add_argument("--force", action="store_true", help="overwrite the config")
    init.add_argument("--timezone", default="UTC", help="default: %(default)s")
    for role in "user", "item", "time":
        init.add_argument(f"--{role}", metavar="COLUMN", help="where its name does not tell")
    init.add_argument("--time-format", metavar="PATTERN", help="such as '%%d/%%m/%%Y %%H:%%M'")

    commands.add("schema", _schema, "print the config's JSON Schema, for editors", takes_config=False)


def _init(args: Args) -> None:
    if args.config.exists() and not args.force:
        raise UsageError(f"{args.config} exists. Name another file with -c, or overwrite it with --force.")
    from evenhand.init.command import initialise

    named = {key: value for key in ("user", "item", "time", "time_format") if (value := getattr(args, key))}
    print(initialise(args.config, args.logs, args.items, named, args.timezone))


def _schema(args: Args) -> None:
    from evenhand.config.schema import config_schema

    print(json.dumps(config_schema(), indent=1))
