"""A model as it is served: weights, the day's terms and the rule for lists, with nothing else needed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import torch

from ..data.queries import Queries, Request
from ..data.vocabulary import NONE, positions
from ..recipes.model import Model
from ..recipes.model_files import load_model, save_model
from ..retrieval.index import Index
from ..served_files import INDEX, read_blocked, write_blocked
from ..settings.lists import ListRule
from ..settings.members import MEMBERS, TOWERS
from ..settings.presets import REPEATS
from .index_tuning import tuned_index
from .members import TOWERS_DEPTH, CoVisitsMember
from .scorer import id_lists
from .shortlist import Shortlisting
from .terms import Terms
from .unknown_items import led_by, unknown_repeats


@dataclass(frozen=True)
class Reason:
    member: str
    source: str | None = None  # for co-visits, the item of the history


class Retriever:
    def __init__(self, model: Model, terms: Terms, rule: ListRule, blocked: Sequence[str] = ()) -> None:
        places = positions(pa.array(blocked, pa.string()), model.vocabulary.ids)
        self.model, self.terms, self.rule = model, terms, rule
        self.scorer = terms.scorer(model, places[places != NONE])
        self._blocked = dict.fromkeys(blocked)
        self._members = self.scorer.members if isinstance(self.scorer, Shortlisting) else {}
        for towers in self.scorer.searches.values():
            towers.indexed_depth = max(rule.k, TOWERS_DEPTH) if self._members else rule.k

    @property
    def has_index(self) -> bool:
        return any(towers.index for towers in self.scorer.searches.values())

    def queries(self, request: Request) -> Queries:
        return Queries.of(request, self.model.vocabulary, self.model.device, self.rule)

    def recommend(self, request: Request, k: int | None = None) -> pa.Table:
        """`items` and `scores`, best first."""
        k = k or self.rule.k
        lists = self.scorer.lists(self.queries(request), k)
        return led_by(id_lists(self.model.vocabulary.ids, lists.items, lists.scores), self._leading(request, k), k)

    def reasons(self, request: Request, k: int) -> dict[str, Reason]:
        """Why each item is in the list of a request's only user."""
        queries, ids = self.queries(request), self.model.vocabulary.ids
        lists = self.scorer.lists(queries, k, explain=True)
        reasons = dict.fromkeys(self._leading(request, k).get(0, ()), Reason(REPEATS))
        for item, place in zip(lists.items[0].tolist(), lists.reasons[0], strict=True):
            member = self._members.get(MEMBERS[place])
            source = member.source_of(queries, item) if isinstance(member, CoVisitsMember) else None
            if item != NONE:
                reasons[ids[item].as_py()] = Reason(MEMBERS[place], None if source is None else ids[source].as_py())
        return reasons

    def _leading(self, request: Request, k: int) -> dict[int, list[str]]:
        if not (self.rule.repeats_unknown and REPEATS in self._members):
            return {}
        return unknown_repeats(request, self.model.vocabulary, self._blocked, k)

    def add_index(self, users: Request) -> dict[str, float]:
        """Search through an index from now on, if one can keep the sampled users' lists. Returns its metrics."""
        metrics: dict[str, float] = {}
        for name, towers in self.scorer.searches.items():
            if tuned := tuned_index(towers, self.queries(users), towers.indexed_depth):
                towers.index, recall = tuned
                prefix = "index" if name == TOWERS else "click_towers_index"
                metrics |= {
                    f"{prefix}_{key}": value for key, value in (vars(tuned[0].effort) | {"recall": recall}).items()
                }
        return metrics

    def save(self, folder: Path) -> None:
        save_model(self.model, folder)
        self.terms.save(folder)
        write_blocked(folder, list(self._blocked))
        (folder / "lists.json").write_text(json.dumps(asdict(self.rule)), encoding="utf-8")
        for name, towers in self.scorer.searches.items():
            if towers.index:
                towers.index.save(_folder_of(name, folder))

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Retriever":
        rule = ListRule(**json.loads((folder / "lists.json").read_bytes()))
        retriever = cls(load_model(folder, device), Terms.load(folder), rule, read_blocked(folder).to_pylist())
        for name, towers in retriever.scorer.searches.items():
            if (_folder_of(name, folder) / INDEX).exists() and device.type == "cpu":  # a GPU scores all items faster
                towers.index = Index.load(_folder_of(name, folder), towers.items)
        return retriever


def _folder_of(towers: str, model: Path) -> Path:
    return model if towers == TOWERS else model / towers
