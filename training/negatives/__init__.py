"""Where a click's rivals come from."""

from ..encoders import Encoder, Intentions
from ..settings import RecipeSettings
from ..towers import ItemTower
from .drawn import Drawn
from .queues import Cached, InBatch, Queued
from .rivals import Negatives, Paired, Rivals, Shown
from .routed import Routed

__all__ = ["Negatives", "Rivals", "build_negatives"]


def build_negatives(settings: RecipeSettings, items: ItemTower, encoder: Encoder) -> Negatives:
    part = settings.negatives
    largest_batch = max(settings.batch_size, settings.history)
    match part.kind:
        case "batch":
            return InBatch()
        case "queue":
            return Queued(max(part.count, largest_batch))
        case "cached":
            return Cached(max(part.count, largest_batch), settings.width)
        case "routed":
            assert isinstance(encoder, Intentions)
            shape = encoder.count, part.per_intention
            return Routed(max(part.count, largest_batch), shape, lambda indices: encoder.log_routing(indices, items))
        case "popularity" | "uniform":
            return Drawn(part, len(items.ids))
        case "pairs":
            return Paired()
        case "impressions":
            return Shown()
