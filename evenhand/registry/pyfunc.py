"""The loader module that MLflow calls to serve a saved retriever.

It travels inside every registered model with `training`, and so imports by relative paths, and nothing else of ours.
"""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from mlflow import MlflowException

from ..training.data.queries import Request
from ..training.devices import default_device
from ..training.scorers.retriever import Retriever
from ..training.settings.recipe import LONGEST_LIST

MOST_IDS = 10_000_000


class Predictor:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        def column(name: str, kind: pa.DataType) -> pa.Array | None:
            return pa.array(model_input[name].tolist(), kind, from_pandas=True) if name in model_input else None

        histories, excluded = (column(name, pa.list_(pa.string())) for name in ("history", "exclude"))
        refusal = MlflowException.invalid_parameter_value  # of any other error, a server hides the message
        k = int((params or {}).get("k", self.retriever.rule.k))
        if not 1 <= k <= LONGEST_LIST:
            raise refusal(f"`k` must be from 1 to {LONGEST_LIST:,}, not {k:,}.")
        given = sum(len(lists.values) for lists in (histories, excluded) if lists is not None)
        if max(given, k * len(model_input)) > MOST_IDS:
            raise refusal(f"A request may hold {MOST_IDS:,} item ids, and ask for as many. Split this one.")
        times = _times(model_input["times"].tolist(), histories) if "times" in model_input else None
        lists = self.retriever.recommend(Request(histories, column("user_id", pa.string()), times, excluded), k)
        return pd.DataFrame(lists.to_pydict(), index=model_input.index)


def _times(column: list[Any], histories: pa.Array) -> pa.Array:
    """As lists of numbers. Only their order matters, so numbers may be in any unit."""
    refusal = MlflowException.invalid_parameter_value
    try:
        lists = pa.array(column, from_pandas=True)
        lists = lists.cast(pa.list_(pa.null())) if pa.types.is_null(lists.type) else lists
        values = lists.flatten()
        if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
            values = pa.array(pd.to_datetime(values.to_pandas(), utc=True, format="ISO8601")).cast(pa.int64())
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise refusal(f"`times` must be all numbers or all ISO 8601 times: {error!s:.200}") from error
    counts, wanted = (own.value_lengths().fill_null(0).to_numpy() for own in (lists, histories))
    if values.null_count or ((counts != wanted) & (counts > 0)).any():
        raise refusal("`times` must have a time for each item of its row's `history`, or none at all.")
    return pa.ListArray.from_arrays([0, *counts.cumsum()], values.cast(pa.float64(), safe=False))


def _load_pyfunc(path: str) -> Predictor:
    return Predictor(Retriever.load(Path(path), default_device()))
