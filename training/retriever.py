"""A model as it is served: weights, item terms and the rule for lists, with nothing else needed."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from .index import Index
from .index_tuning import tuned_index
from .item_terms import ItemTerms
from .model import Model
from .model_files import load_model, save_model
from .retrieval import Ranker, id_lists
from .served_files import INDEX, read_blocked, write_blocked
from .vocabulary import positions


class Retriever:
    def __init__(self, model: Model, terms: ItemTerms, k: int, exclude_seen: bool, blocked: Sequence[str] = ()) -> None:
        allowed = terms.without(positions(pa.array(blocked, pa.string()), model.vocabulary.ids))
        self.ranker, self.k = Ranker(model, allowed, exclude_seen), k
        self.index: Index | None = None
        self._unblocked, self._blocked = terms, blocked

    def recommend(
        self,
        histories: pa.Array,
        user_ids: pa.Array | None = None,
        k: int | None = None,
        excluded: pa.Array | None = None,
    ) -> pa.Table:
        """`items` and `scores`, best first, for lists of item ids, oldest first."""
        k = k or self.k
        index = self.index if k <= self.k else None  # its recall is known only so far down
        lists = self.ranker.rank(histories, k, user_ids, excluded, index)
        return id_lists(self.ranker.model.vocabulary.ids, lists.items, lists.scores)

    def add_index(self, users: pa.Table) -> dict[str, float]:
        """Search through an index from now on, if one can keep the sampled users' lists. Returns its metrics."""
        # Blocked items go in too, since a copy of this model may unblock them.
        ranker = Ranker(self.ranker.model, self._unblocked, self.ranker.exclude_seen, self.ranker.items)
        tuned = tuned_index(ranker, users, self.k)
        if tuned is None:
            return {}
        self.index, recall = tuned
        return {"index_recall": recall, "index_cells": self.index.effort.cells, "index_depth": self.index.effort.depth}

    def save(self, folder: Path) -> None:
        save_model(self.ranker.model, folder)
        pq.write_table(pa.table(vars(self._unblocked)), folder / "terms.parquet")
        write_blocked(folder, self._blocked)
        rule = {"k": self.k, "exclude_seen": self.ranker.exclude_seen}
        (folder / "lists.json").write_text(json.dumps(rule), encoding="utf-8")
        if self.index:
            self.index.save(folder)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Retriever":
        terms = pq.read_table(folder / "terms.parquet")
        retriever = cls(
            load_model(folder, device),
            ItemTerms(terms["personal"].to_numpy(), terms["prior"].to_numpy()),
            blocked=read_blocked(folder).to_pylist(),
            **json.loads((folder / "lists.json").read_bytes()),
        )
        if (folder / INDEX).exists() and device.type == "cpu":  # a GPU scores all items faster
            retriever.index = Index.load(folder, retriever.ranker.items)
        return retriever
