"""Who or what moved the champion or accepted a day, when and why."""

from heapq import merge
from typing import Any
from zoneinfo import ZoneInfo

from evenhand.config.settings import Config
from evenhand.guards.acceptances import Acceptances
from evenhand.registry.champions import read_journal


def read_history(config: Config) -> list[dict[str, Any]]:
    """Oldest first. An acceptance moves nothing, so it has no version or recipe."""
    moves: list[tuple[Any, ...]] = [
        (move.at, move.action, move.number, move.day, move.recipe, move.by, move.reason)
        for move in read_journal(config.name, config.storage).moves
    ]
    accepted = [
        (entry.at, "accept", None, entry.day, None, entry.by, f"{entry.reason} ({', '.join(entry.checks)})")
        for entry in Acceptances.of(config.storage).entries
    ]
    return [
        {
            "time": at.astimezone(ZoneInfo(config.timezone)).isoformat(timespec="seconds"),
            "action": action,
            "version": number,
            "date": str(day),
            "recipe": recipe,
            "by": by,
            "reason": reason,
        }
        for at, action, number, day, recipe, by, reason in merge(moves, accepted, key=lambda row: row[0])
    ]
