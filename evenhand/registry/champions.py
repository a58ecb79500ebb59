"""The `champion` alias, and the one way in which it moves."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime

from evenhand.registry.blocked_copies import with_blocklist
from evenhand.registry.blocklist import Blocklist
from evenhand.registry.candidates import candidates_of
from evenhand.registry.client import Registry, open_registry
from evenhand.registry.journal import Action, Hold, Journal, Move, actor
from evenhand.registry.location import AliasReading, database_stamp, registry_exists
from evenhand.registry.versions import Version
from evenhand.storage.layout import Home
from evenhand.storage.locks import locked, shared_lock


def _move(action: Action, number: int, version: Version, reason: str) -> Move:
    by = "someone in MLflow" if action == "mlflow" else actor()
    fields = version.model_dump(include={"fingerprint", "origin", "day", "recipe"})
    return Move(at=datetime.now(UTC), action=action, by=by, reason=reason, number=number, **fields)


def _caught_up(journal: Journal, present: tuple[int, Version] | None) -> Journal:
    """With the move that a killed process made, or that a person made in MLflow."""
    moves = journal.caught_up_with(present[0] if present else None).moves
    if present and (not moves or moves[-1].fingerprint != present[1].fingerprint):
        moves.append(_move("mlflow", *present, "The alias was found moved at this time."))
    return Journal(moves=moves)


def read_journal(name: str, home: Home) -> Journal:
    if not registry_exists(home):
        return Journal.of(home)
    with open_registry(name, home) as registry:
        return _caught_up(Journal.of(home), registry.champion())


def choose_incumbent(name: str, home: Home, day: date, holdout_from: date) -> Version | None:
    """The last champion that has seen none of the holdout, or else the last from an earlier day."""
    succession = [move for move in read_journal(name, home).succession() if move.day < day]
    earlier = Version.read_all(home.version(move.fingerprint) for move in succession)
    unseen = [version for version in earlier if version.day < holdout_from]
    return next(reversed(unseen or earlier), None)


@contextmanager
def holding_alias(name: str, home: Home) -> Iterator["Alias"]:
    with shared_lock(home), locked(home, "champion"), open_registry(name, home) as registry:
        yield Alias(registry)
        _record_reading(registry)


def _record_reading(registry: Registry) -> None:
    database, present = database_stamp(registry.home), registry.champion()
    number, key = (present[0], present[1].fingerprint) if present else (None, None)
    reading = AliasReading(name=registry.name, database=database, number=number, fingerprint=key)
    if database and reading != AliasReading.read(registry.home.alias_reading):
        reading.write(registry.home.alias_reading)


class Alias:
    """To be used under the lock, since MLflow cannot compare and set."""

    def __init__(self, registry: Registry) -> None:
        self._home, self.registry = registry.home, registry
        self.present = registry.champion()
        stored = Journal.of(self._home)
        self.journal = _caught_up(stored, self.present)
        if self.journal != stored:
            self.journal.write(self._home.journal)

    def has_had(self, version: Version) -> bool:
        return self.present is not None and any(move.origin == version.origin for move in self.journal.moves)

    def hold_on(self, version: Version, needs_approval: bool) -> Hold | None:
        """What keeps a run's winner from the alias. Nothing does if it has had it: a run promotes only once."""
        if self.has_had(version):
            return None
        if any(move.day > version.day for move in self.journal.succession()):
            return "later day"
        if self.journal.pin:
            return "pin"
        if version.parent in self.journal.rolled_back():
            return "rollback"
        return "approval" if needs_approval else None

    def move(self, action: Action, number: int, version: Version, reason: str) -> int:
        """Give the alias to a version, under the present blocklist. Returns the number that now holds it."""
        number, version = with_blocklist(self.registry, number, version, Blocklist.of(self._home))
        candidates_of(self.registry, number, version)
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
