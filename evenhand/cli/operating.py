"""The commands by which a person steps in."""

from pathlib import Path

from evenhand.cli.arguments import Args, Commands, config_of, count, day
from evenhand.config.settings import Config
from evenhand.errors import UsageError
from evenhand.pipeline.run import Run


def declare(commands: Commands) -> None:
    promote = commands.add("promote", _promote, "make a version the champion")
    promote.add_argument("version", type=count)
    approve = commands.add("approve", _approve, "let a day's winner through, where gate.approval asks for that")
    approve.add_argument("--date", type=day, required=True)
    rollback = commands.add("rollback", _rollback, "go back to the previous champion, and pin it")
    pin = commands.add("pin", _pin, "keep the champion, whatever later runs find")
    unpin = commands.add("unpin", _unpin, "let runs promote again")

    accept = commands.add("accept", _accept, "let a day or its lists past the guards that stopped them")
    accept.add_argument("--date", type=day, required=True)
    accept.add_argument("--reason", required=True, help="why the change is real, for `history`")

    block = commands.add("block", _block, "keep items out of the published candidates and the served model")
    unblock = commands.add("unblock", _unblock, "take items off the blocklist")
    for command in block, unblock:
        command.add_argument("ids", nargs="*", metavar="ITEM")
        command.add_argument("--items", type=Path, metavar="FILE", help="a table with the id column, or an id a line")
    block.add_argument("--replace", action="store_true", help="unblock all other items")
    for command in promote, approve, rollback, pin, unpin, block, unblock:
        command.add_argument("--reason", default="", help="for `history`")

    forget = commands.add("forget", _forget, "remove users from all that is stored, and keep them out")
    forget.add_argument("--users", type=Path, required=True, metavar="FILE", help="a table, or an id a line")

    clean = commands.add("clean", _clean, "remove old and abandoned data, as `retention` says")
    clean.add_argument("--dry-run", action="store_true", help="show how much would go")


def _promote(args: Args) -> None:
    from evenhand.operations.overrides import promote

    print(promote(config_of(args), args.version, args.reason))


def _approve(args: Args) -> None:
    from evenhand.operations.overrides import approve

    print(approve(Run(config_of(args), args.date), args.reason))


def _accept(args: Args) -> None:
    from evenhand.operations.accept import accept

    print(accept(Run(config_of(args), args.date), args.reason))


def _rollback(args: Args) -> None:
    from evenhand.operations.overrides import rollback

    print(rollback(config_of(args), args.reason))


def _pin(args: Args) -> None:
    from evenhand.operations.overrides import pin

    print(pin(config_of(args), args.reason))


def _unpin(args: Args) -> None:
    from evenhand.operations.overrides import unpin

    print(unpin(config_of(args), args.reason))


def _block(args: Args) -> None:
    from evenhand.operations.blocking import block

    config = config_of(args)
    if args.replace and not args.ids and not args.items:
        raise UsageError("--replace needs the items, or --items FILE. A file with only a header unblocks them all.")
    print(block(config, _items(config, args), args.replace, args.reason))


def _unblock(args: Args) -> None:
    from evenhand.operations.blocking import unblock

    config = config_of(args)
    print(unblock(config, _items(config, args), args.reason))


def _items(config: Config, args: Args) -> list[str]:
    from evenhand.ingest.id_lists import as_ids, read_ids

    columns = [config.events.item, *([config.items.id] if config.items else []), "item_id"]
    return as_ids(args.ids) + (read_ids(args.items, columns) if args.items else [])


def _forget(args: Args) -> None:
    from evenhand.ingest.id_lists import read_ids
    from evenhand.operations.erasure import forget

    config = config_of(args)
    users = set(read_ids(args.users, [config.events.user[0], "user_id"])) - set(config.events.missing)
    if not users:
        raise UsageError(f"{args.users} lists no user.")
    print(forget(config, users))


def _clean(args: Args) -> None:
    from evenhand.operations.retention import clean

    print(clean(config_of(args), args.dry_run))
