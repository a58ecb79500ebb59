"""The loader module that MLflow calls to serve a saved retriever.

It travels inside every registered model with `training`, and so imports by relative paths, and nothing else of ours.
"""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from mlflow import MlflowException

from ..training.devices import default_device
from ..training.retrieval.retriever import Retriever
from ..training.settings.recipe import LONGEST_LIST

MOST_IDS = 10_000_000


class Predictor:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        def column(name: str, kind: pa.DataType) -> pa.Array | None:
            return pa.array(model_input[name], kind, from_pandas=True) if name in model_input else None

        histories, excluded = (column(name, pa.list_(pa.string())) for name in ("history", "exclude"))
        refusal = MlflowException.invalid_parameter_value  # of any other error, a server hides the message
        k = int((params or {}).get("k", self.retriever.k))
        if not 1 <= k <= LONGEST_LIST:
            raise refusal(f"`k` must be from 1 to {LONGEST_LIST:,}, not {k:,}.")
        given = sum(len(lists.values) for lists in (histories, excluded) if lists is not None)
        if max(given, k * len(model_input)) > MOST_IDS:
            raise refusal(f"A request may hold {MOST_IDS:,} item ids, and ask for as many. Split this one.")
        lists = self.retriever.recommend(histories, column("user_id", pa.string()), k, excluded)
        return pd.DataFrame(lists.to_pydict(), index=model_input.index)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(Retriever.load(Path(path), default_device()))
