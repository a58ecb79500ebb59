"""What a person can do to the champion. Each function returns what to tell them."""

from collections.abc import Collection

import pyarrow.parquet as pq

from evenhand.config.settings import Config
from evenhand.errors import RunError, UsageError
from evenhand.pipeline.graph import STEPS, Task
from evenhand.pipeline.results import Promotion, Registration, RunReport
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_task
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.champions import Alias, holding_alias
from evenhand.registry.versions import Version


def promote(config: Config, number: int, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        version = alias.registry.version(number)
        alias.registry.require_answer(number)
        alias.move("promote", number, version, reason)
        return (
            f"{_champion(alias)} {alias.journal.describe_pin() or 'The next run may replace it, unless you `pin` it.'}"
        )


def approve(run: Run, reason: str) -> str:
    """Let a day's winner through, by the run's own rules: not past a pin, and not over a later day."""
    with holding_alias(run.config.name, run.config.storage) as alias:
        number, version = run.result(Registration).version_of()
        if not run.whole(Promotion):
            raise RunError(f"The run for {run.day} has not come as far as promotion.")
        match alias.hold_on(version, needs_approval=False):
            case "pin":
                raise RunError(f"Version {number} is held back. {alias.journal.describe_pin()}")
            case "rollback":
                raise RunError(f"Version {number} carries on a champion that was rolled back. Run {run.day} again.")
            case "later day":
                raise RunError(f"A later day has been promoted. To go back to {run.day}: `evenhand promote {number}`.")
        if not alias.has_had(version):
            alias.move("approve", number, version, reason)
    for result in Promotion, RunReport:
        run_task(run, Task(STEPS[result]))
    return _champion(alias)


def rollback(config: Config, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        _champion(alias)
        succession = alias.journal.succession()
        if len(succession) < 2:
            raise RunError("There is no earlier champion to go back to. `evenhand promote VERSION` takes any version.")
        version, number = Version.read(config.storage.version(succession[-2].fingerprint)), succession[-2].number
        if version is None or alias.registry.find(version.fingerprint) != number:
            raise RunError(
                f"The previous champion, version {number}, has been removed (retention.rollbacks). "
                "`evenhand promote VERSION` takes any version that is left."
            )
        alias.registry.require_answer(number)
        alias.move("rollback", number, version, reason)
        return f"{_champion(alias)} It is pinned until `evenhand unpin`."


def pin(config: Config, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        champion = _champion(alias)
        alias.note("pin", reason)
        return f"{champion} It is pinned until `evenhand unpin`: runs go on, and promote nothing."


def unpin(config: Config, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        if alias.journal.pin is None:
            return "The champion is not pinned."
        alias.note("unpin", reason)
        return "The champion is no longer pinned, and the next run may replace it."


def change_blocklist(config: Config, add: Collection[str], remove: Collection[str] | None, reason: str) -> str:
    """Without `remove`, the items of `add` replace the list."""
    home = config.storage
    with holding_alias(config.name, config.storage) as alias:
        before = set(Blocklist.of(home).items)
        blocklist = Blocklist(items=sorted({*add, *(() if remove is None else before - set(remove))}))
        if alias.present:
            known = pq.read_table(home.path(alias.present[1].weights) / "items.parquet")["item_id"].to_pylist()
            if set(known) <= set(blocklist.items):
                raise UsageError("That would block every item, and leave the champion no item to offer.")
        blocklist.write(home.blocklist)  # first, so that exports follow it even if what comes next fails
        change = f"{len(set(blocklist.items) - before):,} blocked, {len(before - set(blocklist.items)):,} unblocked"
        alias.apply_blocklist(reason or change)
        served = f" {_champion(alias)}" if alias.present else ""
        return f"{len(blocklist.items):,} item(s) are on the blocklist ({change}).{served}"


def _champion(alias: Alias) -> str:
    if alias.present is None:
        raise RunError("There is no champion yet. Make one with `evenhand run`.")
    number, version = alias.present
    return f"The champion is version {number} ({version.recipe}, from {version.day})."
