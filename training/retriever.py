"""A model as it is served: weights, item terms and the rule for lists, with nothing else needed."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from .model import Model
from .model_files import load_model, save_model
from .retrieval import ItemTerms, Ranker, id_lists


class Retriever:
    def __init__(self, model: Model, terms: ItemTerms, k: int, exclude_seen: bool) -> None:
        self._ranker, self._terms = Ranker(model, k, exclude_seen), terms

    def recommend(self, histories: pa.Array, user_ids: pa.Array | None = None) -> pa.Table:
        """`items` and `scores`, best first, for lists of item ids, oldest first."""
        lists = self._ranker.rank(histories, self._terms, user_ids)
        return id_lists(self._ranker.model.vocabulary.ids, lists.items, lists.scores)

    def save(self, folder: Path) -> None:
        save_model(self._ranker.model, folder)
        pq.write_table(pa.table(vars(self._terms)), folder / "terms.parquet")
        rule = {"k": self._ranker.k, "exclude_seen": self._ranker.exclude_seen}
        (folder / "lists.json").write_text(json.dumps(rule), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Retriever":
        terms = pq.read_table(folder / "terms.parquet")
        return cls(
            load_model(folder, device),
            ItemTerms(terms["personal"].to_numpy(), terms["prior"].to_numpy()),
            **json.loads((folder / "lists.json").read_bytes()),
        )
