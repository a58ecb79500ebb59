"""A model as it is served: weights, item terms and the rule for lists, with nothing else needed."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from .model import Model
from .model_files import load_model, save_model
from .retrieval import ItemTerms, Ranker, id_lists
from .served_files import read_blocked, write_blocked
from .vocabulary import positions


class Retriever:
    def __init__(self, model: Model, terms: ItemTerms, k: int, exclude_seen: bool, blocked: Sequence[str] = ()) -> None:
        self._ranker, self._unblocked, self._blocked = Ranker(model, k, exclude_seen), terms, blocked
        self._terms = terms.without(positions(pa.array(blocked, pa.string()), model.vocabulary.ids))

    def recommend(self, histories: pa.Array, user_ids: pa.Array | None = None) -> pa.Table:
        """`items` and `scores`, best first, for lists of item ids, oldest first."""
        lists = self._ranker.rank(histories, self._terms, user_ids)
        return id_lists(self._ranker.model.vocabulary.ids, lists.items, lists.scores)

    def save(self, folder: Path) -> None:
        save_model(self._ranker.model, folder)
        pq.write_table(pa.table(vars(self._unblocked)), folder / "terms.parquet")
        write_blocked(folder, self._blocked)
        rule = {"k": self._ranker.k, "exclude_seen": self._ranker.exclude_seen}
        (folder / "lists.json").write_text(json.dumps(rule), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Retriever":
        terms = pq.read_table(folder / "terms.parquet")
        return cls(
            load_model(folder, device),
            ItemTerms(terms["personal"].to_numpy(), terms["prior"].to_numpy()),
            blocked=read_blocked(folder).to_pylist(),
            **json.loads((folder / "lists.json").read_bytes()),
        )
