"""Guard the winner's lists, and move the `champion` alias to it: the run's only commit point."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow.parquet as pq

from evenhand.days import ONE_DAY
from evenhand.guards.acceptances import Acceptances
from evenhand.guards.checks import Check
from evenhand.guards.day_rules import ON_CATALOGUE
from evenhand.guards.lists import ListFacts, list_checks, stopped_lists
from evenhand.pipeline.job import Job
from evenhand.pipeline.results import Evaluation, Ingestion, Promotion, Registration
from evenhand.registry.candidates import candidates_of
from evenhand.registry.champions import Alias, holding_alias
from evenhand.registry.journal import Hold, Journal
from evenhand.registry.versions import Version, stored_candidates
from evenhand.storage.manifests import Stored

CHANGE_THE_LISTS = ON_CATALOGUE | {"known_items_share", "volume_after_gap"}


class AliasState(Stored):
    hold: Hold | None


@dataclass
class Promote(Job):
    snapshot: Ingestion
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
            is_due = state.hold in (None, "approval") and not alias.has_had(version)
            checks = self._guard_lists(alias, number, version) if is_due else []
            if is_due and state.hold is None:
                alias.move("run", number, version, self.evaluation.reason)
            alias.apply_blocklist("The champion lacked the present blocklist.")
        return Promotion(
            version=number, hold=state.hold, note=_note(state.hold, number, version, alias.journal), checks=checks
        )

    def _guard_lists(self, alias: Alias, number: int, version: Version) -> list[Check]:
        home, stored, accepted = self.run.home, self.snapshot.catalogue, Acceptances.of(self.run.home)
        catalogue = (
            pq.read_table(home.path(stored.folder), columns=["item_id"])["item_id"].combine_chunks() if stored else None
        )
        published = None
        if alias.present and (folder := stored_candidates(home, alias.present[1].fingerprint)):
            # After a real change in the items, the lists from before it are no yardstick.
            first = min(alias.present[1].day + ONE_DAY, version.day)
            changes = [name for entry in accepted.entries if first <= entry.day <= version.day for name in entry.checks]
            if CHANGE_THE_LISTS.isdisjoint(changes):
                published = ListFacts.of(folder, catalogue)
        winner, new = (
            self.evaluation.models[self.evaluation.winner],
            ListFacts.of(candidates_of(alias.registry, number, version), catalogue),
        )
        measured = winner.metrics.get("distinct_items") if self.evaluation.has_beaten_incumbent else None
        checks = list_checks(new, published, self.config.candidates.k, self.config.checks.lists, measured)
        if failed := [check for check in checks if not check.passed and check.name not in accepted.on(version.day)]:
            raise stopped_lists(failed, number, version.day)
        return checks


def _note(hold: Hold | None, number: int, version: Version, journal: Journal) -> str:
    match hold:
        case None:
            served = [move.number for move in journal.moves if move.origin == version.origin][-1]
            copy = f", as version {served} with the present blocklist" * (served != number)
            return f"Version {number} became the champion{copy}."
        case "later day":
            newest = max(move.day for move in journal.succession())
            return f"Version {number} is not promoted, because a later day ({newest}) already has been."
        case "pin":
            return f"Version {number} is held back by a pin."
        case "rollback":
            return f"Version {number} carries on a champion that was rolled back. Run {version.day} again."
        case "approval":
            return f"Version {number} awaits approval: `evenhand approve --date {version.day}`."
