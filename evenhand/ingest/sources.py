"""Find the files that a config's `path` stands for."""

import glob
import re
from pathlib import Path

from evenhand.config.log import Log
from evenhand.ingest.ledger import Ledger
from evenhand.spark_jobs.settings import Section
from evenhand.storage.files import stamp

UNFINISHED = {".tmp", ".part", ".partial", ".crdownload"}


def source_files(log: Log, path: str) -> list[Path]:
    home, files = log.home_folder, files_at(log.config_file.parent, path)
    return [file for file in files if file != log.config_file and not file.resolve().is_relative_to(home)]


def files_at(start: Path, path: str) -> list[Path]:
    """A file, everything under a folder, or what a glob matches, without markers, hidden and empty files."""
    matches = [start / Path(path).expanduser()]
    if not matches[0].exists():
        # The starting folder is no pattern, whatever characters its name holds.
        found = glob.glob(str(Path(path).expanduser()), root_dir=start, recursive=True)  # noqa: PTH207
        matches = [start / name for name in found if not _is_ignored(Path(name), Path(path).parts)]
    files = {match for match in matches if match.is_file()}
    for folder in filter(Path.is_dir, matches):
        files |= {file for file in folder.rglob("*") if file.is_file() and not _is_ignored(file.relative_to(folder))}
    return sorted(file for file in files if file.stat().st_size)


def _is_ignored(file: Path, spelt_out: tuple[str, ...] = ()) -> bool:
    hidden = any(
        part.startswith((".", "_")) and part not in spelt_out and not re.match(r"_\w+=", part) for part in file.parts
    )
    return hidden or file.suffix.lower() in UNFINISHED


def source_name(log: Log, file: Path) -> str:
    """How the ledger and messages name a file: from the config's folder where it lies within it."""
    folder = log.config_file.parent.resolve()
    file = file.parent.resolve() / file.name
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)


def log_files(log: Log) -> dict[Path, Section]:
    """Each with its table. The catalogue and the impressions may lie among the events."""
    catalogue = set(source_files(log, log.items.path) if log.items else [])
    found = {file: section for section, table in log.tables.items() for file in source_files(log, table.path)}
    return {file: found[file] for file in sorted(found.keys() - catalogue)}


def unread_files(log: Log, ledger: Ledger) -> list[Path]:
    known = {name: file.stamp for name, file in ledger.files.items()}
    return [file for file in log_files(log) if known.get(source_name(log, file)) != stamp(file)]
