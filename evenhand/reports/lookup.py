"""Find the run or the version that a reader asks for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from evenhand.config.settings import Config
from evenhand.days import today_in
from evenhand.errors import RunError
from evenhand.pipeline.results import Registration, Result
from evenhand.pipeline.run import Run
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.location import registry_exists
from evenhand.registry.versions import Version
from evenhand.storage.locks import shared_lock

if TYPE_CHECKING:
    from evenhand.registry.client import Registry
    from evenhand.training.scorers.retriever import Retriever


def find_run(config: Config, day: date | None, kind: type[Result]) -> Run:
    """The named day's run, or the latest that has a result of this kind."""
    if day:
        return Run(config, day)
    today = today_in(config.timezone)
    for run in (Run(config, other) for other in reversed(config.storage.run_days()) if other <= today):
        if run.find(kind):
            return run
    raise RunError(f"No run has a result of `{kind.step}` yet. Start one with `evenhand run`.")


@contextmanager
def chosen_version(config: Config, day: date | None, model: str | None) -> Iterator["ChosenVersion"]:
    """The champion, unless a day or a model is named. Nothing is removed from the home meanwhile."""
    from evenhand.registry.client import open_registry

    home = config.storage
    with shared_lock(home):
        named = find_run(config, day, Registration).result(Registration).version_of(model) if day or model else None
        if named or registry_exists(home):
            with open_registry(config.name, home) as registry:
                if found := named or registry.champion():
                    yield ChosenVersion(registry, *found, config.candidates.k)
                    return
    raise RunError("There is no champion yet. Make one with `evenhand run`.")


@dataclass(frozen=True)
class ChosenVersion:
    registry: "Registry"
    number: int
    version: Version
    k: int  # the config's length of a list

    def load(self, with_blocklist: bool) -> "Retriever":
        """Under the present blocklist, or as it was registered."""
        return self.registry.load(self.number, Blocklist.of(self.registry.home).items if with_blocklist else None)

    @property
    def sequences(self) -> Path:
        return self.registry.home.path(self.version.sequences)
