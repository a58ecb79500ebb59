"""Find the files that a config's `path` stands for."""

import glob
import re
from pathlib import Path

from evenhand.config import Config
from evenhand.ledger import Ledger
from evenhand.spark_jobs.settings import Section

UNFINISHED = {".tmp", ".part", ".partial", ".crdownload"}


def source_files(config: Config, path: str) -> list[Path]:
    home, files = config.storage.root, files_at(config.file.parent, path)
    return [file for file in files if file != config.file and not file.resolve().is_relative_to(home)]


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


def source_name(config: Config, file: Path) -> str:
    """How the ledger and messages name a file: from the config's folder where it lies within it."""
    folder = config.file.parent.resolve()
    file = file.parent.resolve() / file.name
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)


def stamp(file: Path) -> str:
    """Changes with the file. `cp -p` and `rsync -t` can restore the time of modification, but not of change."""
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def log_files(config: Config) -> dict[Path, Section]:
    """Each with its table. The catalogue and the impressions may lie among the events."""
    catalogue = set(source_files(config, config.items.path) if config.items else [])
    found = {file: section for section, table in config.tables.items() for file in source_files(config, table.path)}
    return {file: found[file] for file in sorted(found.keys() - catalogue)}


def unread_files(config: Config, ledger: Ledger) -> list[Path]:
    known = {name: file.stamp for name, file in ledger.files.items()}
    return [file for file in log_files(config) if known.get(source_name(config, file)) != stamp(file)]
