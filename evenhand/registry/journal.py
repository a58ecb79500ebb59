"""Every move of the champion: who or what made it, when and why. MLflow keeps no history of an alias."""

import getpass
import os
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from evenhand.storage.layout import Home
from evenhand.storage.manifests import Manifest

# `run` is the gate's doing, and `mlflow` a move that a person made there. The rest are commands.
Action = Literal["run", "approve", "promote", "rollback", "blocklist", "mlflow", "pin", "unpin"]
Hold = Literal["pin", "approval", "later day", "rollback"]  # what can keep a run's winner from the alias


class Move(BaseModel):
    at: datetime
    action: Action
    by: str
    reason: str
    # The champion afterwards.
    number: int
    fingerprint: str
    origin: str
    day: date
    recipe: str


class Journal(Manifest):
    moves: list[Move] = []  # oldest first
    pending: Move | None = None  # written before the alias moves, so that a kill leaves no doubt who moved it

    @classmethod
    def of(cls, home: Home) -> "Journal":
        return cls.read(home.journal) or cls()

    def caught_up_with(self, champion: int | None) -> "Journal":
        """The pending move has happened if its version holds the alias, and otherwise never will."""
        return Journal(
            moves=[*self.moves, *([self.pending] if self.pending and self.pending.number == champion else [])]
        )

    @property
    def pin(self) -> Move | None:
        """What holds the champion in place, if anything."""
        last = next((move for move in reversed(self.moves) if move.action in ("pin", "unpin", "rollback")), None)
        return last if last and last.action != "unpin" else None

    def succession(self) -> list[Move]:
        """The champions that were not rolled back, each at its latest reign, ending with the present one."""
        succession: list[Move] = []
        for move in self.moves:
            kept = succession[:-1] if move.action == "rollback" else succession
            succession = [*(earlier for earlier in kept if earlier.origin != move.origin), move]
        return succession

    def rolled_back(self) -> set[str]:
        """The origins of those versions."""
        return {move.origin for move in self.moves} - {move.origin for move in self.succession()}

    def rolled_back_days(self) -> set[date]:
        """Those whose every champion was rolled back."""
        return {move.day for move in self.moves} - {move.day for move in self.succession()}

    def describe_pin(self) -> str | None:
        if self.pin is None:
            return None
        why = f": {self.pin.reason}" if self.pin.reason else ""
        return (
            f"The champion is pinned at version {self.moves[-1].number} until `evenhand unpin` "
            f"({self.pin.action} by {self.pin.by} on {self.pin.at:%Y-%m-%d}{why})."
        )


def actor() -> str:
    """Who is acting, for the record."""
    return os.environ.get("EVENHAND_ACTOR") or getpass.getuser()
