"""Write the config, from what the files' columns and the whole log say."""

import glob
import logging
import os
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.config.loading import parse_config
from evenhand.errors import UsageError
from evenhand.ingest.sources import files_at
from evenhand.ingest.whole_log import LogReader
from evenhand.init.columns import describe_events, describe_items
from evenhand.init.draft import Draft
from evenhand.init.profile import Profile, advise
from evenhand.spark_jobs.session import session

log = logging.getLogger(__name__)


def initialise(file: Path, logs: Sequence[str], items: str | None, named: Mapping[str, str], timezone: str) -> str:
    """Write the config, and return what to tell the user. `named` are settings of `events` that they have given."""
    path = _as_one_path(logs)
    catalogue = _files(items, file) if items else []
    draft = Draft()
    draft.set(
        "name",
        "".join(letter if letter.isalnum() else "-" for letter in file.resolve().parent.name) or "evenhand",
        "the registered model",
    )
    draft.set("home", "home" if file.stem == "evenhand" else f"{file.stem}-home", "all that evenhand stores")
    draft.set("timezone", timezone, "defines a day, and reads times that carry no zone")
    draft.set("events.path", _from_config(path, file), "a file, a folder or a glob")
    describe_events(draft, _files(path, file, without=catalogue), named)
    if items:
        draft.set("items.path", _from_config(items, file))
        describe_items(draft, catalogue)
    found, command = "", f"evenhand run -c {shlex.quote(str(file))}"
    file.parent.mkdir(parents=True, exist_ok=True)
    if draft.can_read_log:
        with TemporaryDirectory() as scratch:
            log.info("reading the log")
            config = parse_config(draft.only("name", "home", "timezone", "events"), file)
            spark, limit = session(config.execution.spark), config.checks.max_unreadable_share
            profile = Profile.of(LogReader(config.log, spark, Path(scratch), limit).events(without=catalogue), timezone)
        found, command = f"{profile}\n\n", f"{command} --date {advise(draft, profile)}"
    file.write_text(str(draft), encoding="utf-8")
    edits = [textwrap.fill(edit, 110, initial_indent="- ", subsequent_indent="  ") for edit in draft.edits]
    asked = "\n".join([" Edit it first:", *edits]) if edits else ""
    return f"{found}Wrote {file}.{asked}\n\nNext: {command}"


def _as_one_path(logs: Sequence[str]) -> str:
    """A shell has made a list of a glob that was not quoted. Tomorrow's files must match too."""
    if len(logs) == 1:
        return logs[0]
    start = os.path.commonprefix(list(logs)).rstrip("0123456789-_")  # noqa: RUF071
    end = os.path.commonprefix([name[len(start) :][::-1] for name in logs])[::-1].lstrip("0123456789-_")  # noqa: RUF071
    pattern = f"{glob.escape(start)}*{glob.escape(end)}"
    if set(glob.glob(pattern)) != set(logs):  # noqa: PTH207
        raise UsageError("Give the log as one file, one folder, or a glob in quotes, such as 'logs/*.csv'.")
    return pattern


def _files(path: str, config: Path, without: Sequence[Path] = ()) -> list[Path]:
    others = {file.resolve() for file in (config, *without)}
    if files := [file for file in files_at(Path.cwd(), path) if file.resolve() not in others]:
        return files
    raise UsageError(f"No file with content is at {path}.")


def _from_config(path: str, config: Path) -> str:
    return path if Path(path).is_absolute() or path.startswith("~") else os.path.relpath(path, config.resolve().parent)
