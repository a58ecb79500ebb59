"""A model as it is served: weights, item terms and the rule for lists, with nothing else needed."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from .model import Model
from .model_files import load_model, save_model
from .retrieval import ItemTerms, Ranker
from .vocabulary import NONE


class Retriever:
    def __init__(self, model: Model, terms: ItemTerms, k: int, exclude_seen: bool) -> None:
        self._ranker, self._terms = Ranker(model, k, exclude_seen), terms

    def recommend(self, histories: pa.Array) -> pa.Table:
        """`items` and `scores`, best first, for lists of item ids, oldest first."""
        lists = self._ranker.rank(histories, self._terms)
        real = lists.items != NONE
        bounds = pa.array(np.concatenate([[0], np.cumsum(real.sum(axis=1))]), pa.int32())
        ids = self._ranker.model.vocabulary.ids.take(lists.items[real])
        return pa.table(
            {
                "items": pa.ListArray.from_arrays(bounds, ids),
                "scores": pa.ListArray.from_arrays(bounds, lists.scores[real]),
            }
        )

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
