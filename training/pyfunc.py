"""The loader module that MLflow calls to serve a saved retriever."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from .devices import default_device
from .retriever import Retriever


class Predictor:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def get_raw_model(self) -> Retriever:
        return self.retriever

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        histories = pa.array(model_input["history"], pa.list_(pa.string()), from_pandas=True)
        user_ids = pa.array(model_input["user_id"], pa.string(), from_pandas=True) if "user_id" in model_input else None
        lists = self.retriever.recommend(histories, user_ids)
        return pd.DataFrame(lists.to_pydict(), index=model_input.index)


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(Retriever.load(Path(path), default_device()))
