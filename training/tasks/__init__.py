"""Auxiliary tasks: self-supervised losses that are added to a recipe's own."""

from .. import parts
from ..towers import ItemTower
from .future_intents import FutureIntents
from .item_views import ItemViews
from .swapped_clicks import SwappedClicks
from .task import Encoded, Task
from .user_halves import UserHalves

__all__ = ["Encoded", "ItemViews", "Task", "build_task"]


def build_task(part: parts.Task, items: ItemTower) -> Task:
    match part.kind:
        case "ssl-rfm" | "ssl-cfm":
            return ItemViews(part, items)
        case "u2u":
            return UserHalves(part)
        case "seq2seq":
            return FutureIntents(part)
        case "ccl4rec":
            return SwappedClicks(part, len(items.ids))
