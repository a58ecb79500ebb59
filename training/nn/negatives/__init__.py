"""Negative samplers: what a click is contrasted with. They may import `encoders` and all below it."""

from ...settings.recipe import RecipeSettings
from ..encoders import Encoder, Intentions
from ..towers import ItemTower
from .drawn import Drawn
from .queues import Cached, InBatch, Queued
from .routed import Routed
from .sampler import Negatives, NegativeSampler, Paired, Shown

__all__ = ["NegativeSampler", "Negatives", "build_negatives"]


def build_negatives(settings: RecipeSettings, items: ItemTower, encoder: Encoder) -> NegativeSampler:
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
