"""Migrate the imports of a recipe's source, which is stored with its weights and may be from release 0.1.0."""

from importlib import import_module
from types import ModuleType
from typing import Any

INSTALLED_AS = "evenhand.training"
RUNNING_AS = __name__.removesuffix(".recipes.former_imports")  # differs inside a registered model

_UNCHANGED_NAMES = {
    "settings": "auto evidence parts presets",
    "data": "batches examples histories packing shards turnover vocabulary",
    "nn": "lookups towers encoders encoders.disentangled encoders.encoder encoders.intentions encoders.pooling "
    "encoders.transformer encoders.user_ids losses losses.binary losses.loss losses.pointwise losses.preference "
    "losses.softmax negatives negatives.drawn negatives.queues negatives.routed tasks tasks.task",
    "recipes": "model model_files",
    "retrieval": "exact_search index scoring top_k",
    "scorers": "index_tuning retriever vectors",
    "evaluation": "clipping exposure metrics targets",
    "fit": "checkpoints corpus optimiser stepper trainer workers",
}
# Each former module, and those that now hold what it held.
MOVED = {name: [f"{folder}.{name}"] for folder, names in _UNCHANGED_NAMES.items() for name in names.split()} | {
    "catch_up": ["fit.fine_tuning"],
    "dial": ["evaluation.tuning"],
    "head": ["retrieval.search"],
    "item_terms": ["retrieval.item_bias"],
    "judging": ["evaluation.evaluator"],
    "moment": ["data.item_stats"],
    "negatives.rivals": ["nn.negatives.sampler"],
    "outlook": ["data.training_stats"],
    "ratios": ["evaluation.intervals"],
    "retrieval": ["scorers.towers", "scorers.scorer"],
    "settings": ["settings.recipe", "settings.correction"],
    "similar_users": ["scorers.vectors"],
    "sweeping": ["retrieval.sweep"],
    "tally": ["nn.unique_items"],
    "tasks.future_intents": ["nn.tasks.seq2seq"],
    "tasks.item_views": ["nn.tasks.item_ssl"],
    "tasks.swapped_clicks": ["nn.tasks.ccl4rec"],
    "tasks.user_halves": ["nn.tasks.u2u"],
    "team": ["fit.process_group"],
}
RENAMED = {
    "Dial": "Correction",
    "FutureIntents": "Seq2Seq",
    "ItemTerms": "ItemBias",
    "ItemViews": "ItemSSL",
    "Judge": "Evaluator",
    "Moment": "ItemStats",
    "Negatives": "NegativeSampler",
    "Outlook": "TrainingStats",
    "Ranker": "Towers",
    "Rivals": "Negatives",
    "SwappedClicks": "CCL4Rec",
    "Tally": "UniqueItems",
    "Team": "ProcessGroup",
    "UserHalves": "U2U",
    "suited_to": "with_intention_count",
    "tastes": "user_directions",
}


def training_module(name: str) -> ModuleType:
    """What `from evenhand.training.NAME import ...` takes its names from, whether NAME is current or former."""
    return _FormerModule(name) if not name or name in MOVED else import_module(f"{RUNNING_AS}.{name}")


class _FormerModule(ModuleType):
    """Some former modules share their name with a current folder, whose modules must be found through it too."""

    def __getattr__(self, name: str) -> Any:
        current = [import_module(f"{RUNNING_AS}.{module}") for module in MOVED.get(self.__name__, [])]
        if name == "__all__":
            names = {*RENAMED, *(member for module in current for member in vars(module))}
            return [member for member in names if not member.startswith("_") and hasattr(self, member)]
        for module in current:
            for member in RENAMED.get(name, name), name:
                if member in vars(module) and not isinstance(vars(module)[member], ModuleType):
                    return vars(module)[member]
        try:
            return training_module(f"{self.__name__}.{name}".lstrip("."))
        except ModuleNotFoundError:
            raise AttributeError(name) from None
