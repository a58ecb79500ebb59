"""Move the `champion` alias to the winner: the run's only commit point."""

from dataclasses import dataclass
from functools import cached_property

from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Evaluation, Promotion, Registration
from evenhand.registry.champions import holding_alias
from evenhand.registry.journal import Hold, Journal
from evenhand.registry.versions import Version
from evenhand.storage.manifests import Stored


class AliasState(Stored):
    hold: Hold | None


@dataclass
class Promote(Job):
    evaluation: Evaluation
    registration: Registration

    @cached_property
    def external(self) -> AliasState:
        """A winner that was held back is promoted by the first run of its day after the hold has gone."""
        with holding_alias(self.config.name, self.run.home) as alias:
            return AliasState(hold=alias.hold_on(self.registration.version_of()[1], self.config.gate.approval))

    def execute(self) -> Promotion:
        (number, version), state = self.registration.version_of(), self.external
        with holding_alias(self.config.name, self.run.home) as alias:
            # It may have changed while the lock was free, and the manifest must record the one that counted.
            state.hold = alias.hold_on(version, self.config.gate.approval)
            if state.hold is None and not alias.has_had(version):
                alias.move("run", number, version, self.evaluation.reason)
            alias.apply_blocklist("The champion lacked the present blocklist.")
        return Promotion(version=number, hold=state.hold, note=_note(state.hold, number, version, alias.journal))


def _note(hold: Hold | None, number: int, version: Version, journal: Journal) -> str:
    match hold:
        case None:
            served = [move.number for move in journal.moves if move.origin == version.origin][-1]
            copy = f", as version {served} with the present blocklist" * (served != number)
            return f"Version {number} became the champion{copy}."
        case "later day":
            newest = max(move.day for move in journal.moves)
            return f"Version {number} is not promoted, because a later day ({newest}) already has been."
        case "pin":
            return f"Version {number} is held back by a pin."
        case "rollback":
            return f"Version {number} carries on a champion that was rolled back. Run {version.day} again."
        case "approval":
            return f"Version {number} awaits approval: `evenhand approve --date {version.day}`."
