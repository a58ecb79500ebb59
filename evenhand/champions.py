"""The `champion` alias, and the one way in which it moves."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime

from evenhand.blocklist import Blocklist
from evenhand.candidates import candidates_of
from evenhand.config import Config
from evenhand.editions import edition
from evenhand.facts import Hold, Version
from evenhand.journal import Action, Journal, Move
from evenhand.locks import locked, using
from evenhand.registry import Registry, open_registry
from evenhand.registry_location import registry_exists


def _move(action: Action, number: int, version: Version, reason: str) -> Move:
    by = "someone in MLflow" if action == "mlflow" else os.environ.get("EVENHAND_ACTOR") or getpass.getuser()
    facts = version.model_dump(include={"fingerprint", "origin", "day", "recipe"})
    return Move(at=datetime.now(UTC), action=action, by=by, reason=reason, number=number, **facts)


def _caught_up(journal: Journal, present: tuple[int, Version] | None) -> Journal:
    """With the move that a killed process made, or that a person made in MLflow."""
    moves = journal.caught_up_with(present[0] if present else None).moves
    if present and (not moves or moves[-1].fingerprint != present[1].fingerprint):
        moves.append(_move("mlflow", *present, "The alias was found moved at this time."))
    return Journal(moves=moves)


def read_journal(config: Config) -> Journal:
    if not registry_exists(config):
        return Journal.of(config.storage)
    with open_registry(config) as registry:
        return _caught_up(Journal.of(config.storage), registry.champion())


def choose_incumbent(config: Config, day: date, holdout_from: date) -> Version | None:
    """The last champion that has seen none of the holdout, or else the last from an earlier day."""
    line = [move for move in read_journal(config).line() if move.day < day]
    earlier = Version.read_all(config.storage.version(move.fingerprint) for move in line)
    unseen = [version for version in earlier if version.day < holdout_from]
    return next(reversed(unseen or earlier), None)


@contextmanager
def holding_alias(config: Config) -> Iterator["Alias"]:
    with using(config.storage), locked(config.storage, "champion"), open_registry(config) as registry:
        yield Alias(config, registry)


class Alias:
    """To be used under the lock, since MLflow cannot compare and set."""

    def __init__(self, config: Config, registry: Registry) -> None:
        self._config, self._home, self.registry = config, config.storage, registry
        self.present = registry.champion()
        stored = Journal.of(self._home)
        self.journal = _caught_up(stored, self.present)
        if self.journal != stored:
            self.journal.write(self._home.journal)

    def has_had(self, version: Version) -> bool:
        return self.present is not None and any(move.origin == version.origin for move in self.journal.moves)

    def hold_on(self, version: Version, is_approved: bool = False) -> Hold | None:
        """What keeps a run's winner from the alias. Nothing does if it has had it: a run promotes only once."""
        if self.has_had(version):
            return None
        if any(move.day > version.day for move in self.journal.moves):
            return "later day"
        if self.journal.pin:
            return "pin"
        if version.parent in self.journal.rolled_back():
            return "rollback"
        return "approval" if self._config.gate.approval and not is_approved else None

    def move(self, action: Action, number: int, version: Version, reason: str) -> int:
        """Give the alias to a version, under the present blocklist. Returns the number that now holds it."""
        number, version = edition(self._home, self.registry, number, version, Blocklist.of(self._home))
        candidates_of(self._config, number, version)
        move = _move(action, number, version, reason)
        Journal(moves=self.journal.moves, pending=move).write(self._home.journal)
        self.registry.make_champion(number)
        self.present = number, version
        self._record(move)
        return number

    def apply_blocklist(self, reason: str) -> None:
        if self.present and self.present[1].blocklist != Blocklist.of(self._home).digest:
            self.move("blocklist", *self.present, reason)

    def note(self, action: Action, reason: str) -> None:
        """Record an action that leaves the alias where it is, or where it last was."""
        if self.present:
            self._record(_move(action, *self.present, reason))
        else:
            self._record(self.journal.moves[-1].model_copy(update={"action": action, "at": datetime.now(UTC)}))

    def _record(self, move: Move) -> None:
        self.journal = Journal(moves=[*self.journal.moves, move])
        self.journal.write(self._home.journal)
