"""The parts of a saved model that can be changed without loading it. Imports no torch."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

RETRIEVER_IN_MODEL = "data/retriever"  # where MLflow puts it
BLOCKED, INDEX, USERS, WEIGHTS = "blocked.parquet", "index.faiss", "users.parquet", "weights.safetensors"
ITEMS = "items.parquet"
USER_VECTORS = "network.encoder.table"  # among the weights, in the order of USERS


def write_blocked(folder: Path, items: Sequence[str]) -> None:
    pq.write_table(pa.table({"item_id": pa.array(items, pa.string())}), folder / BLOCKED)


def read_blocked(folder: Path) -> pa.Array:
    return pq.read_table(folder / BLOCKED)["item_id"].combine_chunks()
