"""What a person can do to the champion. Each function returns what to tell them."""

from evenhand.config.settings import Config
from evenhand.errors import RunError
from evenhand.pipeline.graph import STEPS, Task
from evenhand.pipeline.results import Promotion, Registration, RunReport
from evenhand.pipeline.run import Run
from evenhand.pipeline.runner import run_task
from evenhand.registry.champions import Alias, holding_alias
from evenhand.registry.versions import Version


def promote(config: Config, number: int, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        version = alias.registry.version(number)
        alias.registry.require_answer(number)
        alias.move("promote", number, version, reason)
        future = alias.journal.describe_pin() or "The next run may replace it, unless you `pin` it."
        return f"{describe_champion(alias)} {future}"


def approve(run: Run, reason: str) -> str:
    """Let a day's winner through, by the run's own rules: not past a pin, and not over a later day."""
    if (promotion := run.whole(Promotion)) and promotion.hold not in (None, "approval"):
        run_task(run, Task(STEPS[Promotion]))  # its lists were held back before they were guarded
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
    return describe_champion(alias)


def rollback(config: Config, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        describe_champion(alias)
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
        return f"{describe_champion(alias)} It is pinned until `evenhand unpin`."


def pin(config: Config, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        champion = describe_champion(alias)
        alias.note("pin", reason)
        return f"{champion} It is pinned until `evenhand unpin`: runs go on, and promote nothing."


def unpin(config: Config, reason: str) -> str:
    with holding_alias(config.name, config.storage) as alias:
        if alias.journal.pin is None:
            return "The champion is not pinned."
        alias.note("unpin", reason)
        return "The champion is no longer pinned, and the next run may replace it."


def describe_champion(alias: Alias) -> str:
    if alias.present is None:
        raise RunError("There is no champion yet. Make one with `evenhand run`.")
    number, version = alias.present
    return f"The champion is version {number} ({version.recipe}, from {version.day})."
