"""Find the version that a reader asks for, and load it. Each engine is imported only where it is needed."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from evenhand.blocklist import Blocklist
from evenhand.config import Config
from evenhand.errors import RunError
from evenhand.facts import Version
from evenhand.registry_location import registry_exists
from evenhand.run import Run
from evenhand.training.served_files import RETRIEVER_IN_MODEL, write_blocked

if TYPE_CHECKING:
    from evenhand.training.retriever import Retriever


def find_run(config: Config, day: date | None, step: str) -> Run:
    """The named day's run, or the latest that has come as far as `step`."""
    if day:
        return Run(config, day)
    for run in (Run(config, one) for one in reversed(config.storage.run_days())):
        if run.stored(step):
            return run
    raise RunError(f"No run has a result of `{step}` yet. Start one with `evenhand run`.")


def find_version(config: Config, day: date | None, model: str | None) -> tuple[int, Version]:
    """The champion, unless a day or a model is named."""
    from evenhand.registry import open_registry

    if day or model:
        return find_run(config, day, "register").version(model)
    if registry_exists(config):
        with open_registry(config) as registry:
            if champion := registry.champion():
                return champion
    raise RunError("There is no champion yet. Make one with `evenhand run`.")


def load_retriever(config: Config, number: int, with_blocklist: bool) -> "Retriever":
    """From the registered files, with this release's code, and perhaps under the present blocklist."""
    from evenhand.registry import open_registry
    from evenhand.training.devices import default_device
    from evenhand.training.retriever import Retriever

    with TemporaryDirectory() as scratch, open_registry(config) as registry:
        folder = registry.download(number, Path(scratch)) / RETRIEVER_IN_MODEL
        if with_blocklist:
            write_blocked(folder, Blocklist.of(config.storage).items)
        return Retriever.load(folder, default_device())
