"""Every preset, some combinations of their parts, and a user's own recipe."""

from pathlib import Path

import planted
from evenhand.training.settings.presets import PRESETS

OWN_SOURCE = Path(__file__).with_name("own_recipe.py")
ENTRIES = {name: {"recipe": name} for name in PRESETS} | {
    "multi-clrec with cfm": {"recipe": "multi-clrec", "tasks": ["ssl-cfm"]},
    "cached queue with u2u": {"recipe": "clrec-cached", "tasks": ["u2u"]},
    "sasrec with u2u and a queue": {"recipe": "sasrec", "negatives": "queue", "tasks": ["u2u"]},
    "pretrained cfm": {"recipe": "ssl-cfm", "tasks": [{"kind": "ssl-cfm", "pretrain_epochs": 20}]},
    "shared negatives": {"recipe": "negative-sampling", "negatives": {"shared": True}},
    "mp2 on sampled negatives": {"recipe": "mp2", "negatives": "uniform"},
    "impressions": {"recipe": "clrec-batch", "negatives": "impressions", "loss": "pointwise", "tasks": ["ssl-cfm"]},
    "own": {"recipe": "own_recipe:Hinge", "options": {"margin": 5}},
}


def trained(folder, name, device=planted.CPU, **changes):
    settings = planted.settings_of(**ENTRIES[name] | changes)
    return planted.trained(folder, settings, device, source=OWN_SOURCE.read_bytes() if settings.is_custom else None)
