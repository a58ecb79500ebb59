"""The loader module that MLflow calls to serve a saved retriever."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from .devices import default_device
from .retriever import Retriever
from .settings import LONGEST_LIST

MOST_IDS = 10_000_000


class Predictor:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def get_raw_model(self) -> Retriever:
        return self.retriever

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        def column(name: str, kind: pa.DataType) -> pa.Array | None:
            return pa.array(model_input[name], kind, from_pandas=True) if name in model_input else None

        histories, excluded = (column(name, pa.list_(pa.string())) for name in ("history", "exclude"))
        k = int((params or {}).get("k", self.retriever.k))
        if not 1 <= k <= LONGEST_LIST:
            raise ValueError(f"`k` must be from 1 to {LONGEST_LIST:,}, not {k:,}.")
        given = sum(len(lists.values) for lists in (histories, excluded) if lists is not None)
        if max(given, k * len(model_input)) > MOST_IDS:
            raise ValueError(f"A request may hold {MOST_IDS:,} item ids, and ask for as many. Split this one.")
        lists = self.retriever.recommend(histories, column("user_id", pa.string()), k, excluded)
        return pd.DataFrame(lists.to_pydict(), index=model_input.index)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(Retriever.load(Path(path), default_device()))
