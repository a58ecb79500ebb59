"""Find the files of a home that no manifest names: superseded results, and what killed steps left."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from evenhand.config.settings import Config
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.snapshot import StoredCatalogue
from evenhand.pipeline.run import Run
from evenhand.registry.versions import Version


@dataclass(frozen=True)
class Garbage:
    """To be found and removed while no step runs."""

    paths: list[Path]  # manifests first

    @classmethod
    def of(cls, config: Config, runs: Collection[date] = (), versions: Collection[Version] = ()) -> "Garbage":
        """As it would be without the given runs and versions."""
        home = config.storage
        live = {home.path(folder) for folder in _named(config, runs, versions) if folder}
        catalogues = {file: StoredCatalogue.read(file) for file in home.catalogues()}
        unused = [
            file for file, catalogue in catalogues.items() if catalogue and home.path(catalogue.folder) not in live
        ]
        above = {parent for path in live for parent in path.parents}
        return cls([*unused, *home.drafts(), *_outside(home.folders(), live, above)])

    def size(self) -> int:
        return sum(file.stat().st_size for path in self.paths for file in [path, *path.rglob("*")] if file.is_file())

    def remove(self) -> None:
        for path in self.paths:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _outside(paths: Iterable[Path], live: set[Path], above: set[Path]) -> Iterator[Path]:
    for path in paths:
        if path not in live:
            yield from _outside(path.iterdir(), live, above) if path in above else [path]


def _named(config: Config, without_runs: Collection[date], without: Collection[Version]) -> Iterator[str | None]:
    home = config.storage
    yield from Ledger.of(home).refers_to()
    for day in set(home.run_days()) - set(without_runs):
        yield from Run(config, day).refers_to()
    for version in Version.read_all(home.versions()):
        if version not in without:
            yield from version.refers_to(home)
