"""Auxiliary tasks: self-supervised losses that are added to a recipe's own. They may import `losses` and all
below it.
"""

from ...settings import parts
from ..towers import ItemTower
from .ccl4rec import CCL4Rec
from .item_ssl import ItemSSL
from .seq2seq import Seq2Seq
from .task import Encoded, Task
from .u2u import U2U

__all__ = ["Encoded", "ItemSSL", "Task", "build_task"]


def build_task(part: parts.Task, items: ItemTower) -> Task:
    match part.kind:
        case "ssl-rfm" | "ssl-cfm":
            return ItemSSL(part, items)
        case "u2u":
            return U2U(part)
        case "seq2seq":
            return Seq2Seq(part)
        case "ccl4rec":
            return CCL4Rec(part, len(items.ids))
