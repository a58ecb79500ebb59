"""The recipes on offer, each a choice of parts, and how a config's entry changes one. Imports no torch."""

from typing import Any, Literal, get_args

AUTO, POPULAR, CO_VISITS, REPEATS = "auto", "popular", "co-visits", "repeats"
BaselineName = Literal["popular", "co-visits", "repeats"]  # they count, and learn nothing
BASELINES: tuple[BaselineName, ...] = get_args(BaselineName)
SLOTS = ("encoder", "negatives", "loss")

Entry = dict[str, Any]

PLAIN: Entry = {"encoder": "pooling", "negatives": "popularity", "loss": "softmax", "tasks": []}
_CLREC: Entry = {"negatives": "batch", "loss": {"kind": "softmax", "debias": 1}}


def _on_pairs(**loss: Any) -> Entry:
    return {
        "negatives": "pairs",
        "loss": {"kind": "preference", **loss},
        "score": "dot",
        "tower": {"layers": 1},
        "weight_decay": 1e-5,
    }


# What each name changes of PLAIN.
PRESETS: dict[str, Entry] = {
    AUTO: _CLREC | {"negatives": "queue", "strength": "auto", "blend": True},
    **{baseline: {} for baseline in BASELINES},
    "negative-sampling": {"negatives": "uniform", "loss": "binary"},
    "sampled-softmax": {},
    "sasrec": {"encoder": {"kind": "transformer", "dropout": 0.3}, "budget": 1_300_000},
    "ipw": {"loss": "ipw"},
    "clrec-batch": _CLREC,
    "clrec-queue": _CLREC | {"negatives": "queue"},
    "clrec-cached": _CLREC | {"negatives": "cached"},
    "multi-clrec": _CLREC | {"encoder": "intentions", "negatives": "routed"},
    "ssl-rfm": _CLREC | {"tasks": ["ssl-rfm"]},
    "ssl-cfm": _CLREC | {"tasks": ["ssl-cfm"]},
    "seq2seq": _CLREC
    | {
        "encoder": {"kind": "disentangled", "layers": 1, "dropout": 0.2},
        "tasks": ["seq2seq"],
        "history": 20,
        "budget": 600_000,
    },
    "u2u": _CLREC | {"tasks": ["u2u"]},
    "ccl4rec": _CLREC | {"encoder": {"kind": "pooling", "self_attention": True}, "tasks": ["ccl4rec"]},
    "mp2": _on_pairs(point_tower="momentum"),
    "neumf": _on_pairs(pairwise=0),
    "bpr": _on_pairs(pointwise=0) | {"encoder": "user-id", "tower": {"features": False}},
    "ranknet": _on_pairs(pointwise=0),
    "appl": _on_pairs(),
    "t3": _on_pairs(point_tower="own"),
}


def overridden(preset: Entry, given: Entry) -> Entry:
    """A part of the preset's kind, or of no kind, changes that part; another replaces it. Tasks add up by kind.

    Whatever has the wrong shape is passed on as it is, for validation to name.
    """
    preset = PLAIN | preset
    entry = preset | given
    for slot in SLOTS:
        entry[slot] = _merged(preset[slot], given.get(slot, {}))
    if isinstance(given.get("tower"), dict):
        entry["tower"] = preset.get("tower", {}) | given["tower"]
    if isinstance(tasks := given.get("tasks", []), list | tuple):
        tasks = [_spelt_out(task) for task in tasks]
        kinds = [task.get("kind") for task in tasks if isinstance(task, dict)]
        defaults = [_spelt_out(task) for task in preset["tasks"]]
        tasks = [next((default | task for default in defaults if _is_kind_of(default, task)), task) for task in tasks]
        entry["tasks"] = tasks + [task for task in defaults if task["kind"] not in kinds]
    return entry


def _spelt_out(part: Any) -> Any:
    return {"kind": part} if isinstance(part, str) else part


def _is_kind_of(default: Entry, part: Any) -> bool:
    return isinstance(part, dict) and part.get("kind") == default["kind"]


def _merged(default: Any, part: Any) -> Any:
    default, part = _spelt_out(default), _spelt_out(part)
    is_change = isinstance(part, dict) and part.get("kind", default["kind"]) == default["kind"]
    return default | part if is_change else part
