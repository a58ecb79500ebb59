"""A model as it is served: weights, item biases and the rule for lists, with nothing else needed."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ..data.vocabulary import positions
from ..recipes.model import Model
from ..recipes.model_files import load_model, save_model
from ..served_files import INDEX, read_blocked, write_blocked
from .index import Index
from .index_tuning import tuned_index
from .item_bias import ItemBias
from .queries import Queries
from .searcher import Searcher, id_lists


class Retriever:
    def __init__(self, model: Model, bias: ItemBias, k: int, exclude_seen: bool, blocked: Sequence[str] = ()) -> None:
        allowed = bias.without(positions(pa.array(blocked, pa.string()), model.vocabulary.ids))
        self.model, self.k, self.exclude_seen = model, k, exclude_seen
        self.searcher = Searcher(model, allowed)
        self.index: Index | None = None
        self._unblocked, self._blocked = bias, blocked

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
        lists = self.searcher.lists(Queries.of(self.model, histories, user_ids, self.exclude_seen, excluded), k, index)
        return id_lists(self.model.vocabulary.ids, lists.items, lists.scores)

    def add_index(self, users: pa.Table) -> dict[str, float]:
        """Search through an index from now on, if one can keep the sampled users' lists. Returns its metrics."""
        # Blocked items go in too, since a copy of this model may unblock them.
        searcher = Searcher(self.model, self._unblocked, items=self.searcher.items)
        tuned = tuned_index(
            searcher, Queries.of(self.model, users["items"], users["user_id"], self.exclude_seen), self.k
        )
        if tuned is None:
            return {}
        self.index, recall = tuned
        return {"index_recall": recall, "index_cells": self.index.effort.cells, "index_depth": self.index.effort.depth}

    def save(self, folder: Path) -> None:
        save_model(self.model, folder)
        pq.write_table(pa.table(vars(self._unblocked)), folder / "terms.parquet")
        write_blocked(folder, self._blocked)
        rule = {"k": self.k, "exclude_seen": self.exclude_seen}
        (folder / "lists.json").write_text(json.dumps(rule), encoding="utf-8")
        if self.index:
            self.index.save(folder)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Retriever":
        bias = pq.read_table(folder / "terms.parquet")
        retriever = cls(
            load_model(folder, device),
            ItemBias(bias["personal"].to_numpy(), bias["prior"].to_numpy()),
            blocked=read_blocked(folder).to_pylist(),
            **json.loads((folder / "lists.json").read_bytes()),
        )
        if (folder / INDEX).exists() and device.type == "cpu":  # a GPU scores all items faster
            retriever.index = Index.load(folder, retriever.searcher.items)
        return retriever
