"""Find the files of a home that no manifest names: superseded results, and what killed steps left."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from evenhand.config import Config
from evenhand.facts import StoredCandidates, Version
from evenhand.ledger import Ledger
from evenhand.pin import StoredCatalogue
from evenhand.run import Run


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
        unused = [file for file, one in catalogues.items() if one and home.path(one.folder) not in live]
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
    ledger = Ledger.of(home)
    yield from (partition.folder for partition in ledger.days.values())
    for delivery in ledger.deliveries.values():
        yield from (delivery.file, delivery.derivation.unreadable_folder if delivery.derivation else None)
    for run in (Run(config, day) for day in home.run_days() if day not in without_runs):
        for result in run.results():
            yield result.folder
            if isinstance(result.outside, dict):
                yield result.outside.get("weights")  # of an incumbent or a warm start
        if run.stored("ingest"):
            pin = run.pin
            yield from (pin.catalogue.folder if pin.catalogue else None, *(one.folder for one in pin.all_days.values()))
    for version in Version.read_all(home.versions()):
        if version not in without:
            candidates = StoredCandidates.read(home.candidates(version.fingerprint))
            yield from (version.weights, version.sequences, candidates.folder if candidates else None)
