"""A served model's towers as vectors: for a database that searches by inner product, and to find similar users."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.queries import Request
from ..nn.encoders.encoder import user_directions
from ..retrieval.queries import encoded
from ..retrieval.scoring import block_size
from ..retrieval.top_k import top_k
from .retriever import Retriever
from .scorer import id_lists
from .towers import Towers


def item_table(retriever: Retriever) -> Iterator[pa.Table]:
    """item_id and vector of the items that may be offered. An item's bias is its vector's last entry."""
    towers = _towers(retriever)
    for rows in towers.bias.isfinite().nonzero()[:, 0].split(2**16):
        vectors = torch.cat([towers.items[rows], towers.bias[rows, None]], dim=1)
        yield pa.table({"item_id": retriever.model.vocabulary.ids.take(rows.cpu().numpy()), "vector": _lists(vectors)})


def user_table(retriever: Retriever, users: pa.Table) -> pa.Table:
    """user_id and vector, from users' sequences: a row for each vector, and none without a known click."""
    ids, vectors = _user_vectors(retriever, users)
    owners = ids.take(np.arange(len(ids)).repeat(vectors.shape[1]))
    return pa.table({"user_id": owners, "vector": _lists(F.pad(vectors, (0, 1), value=1).flatten(0, 1))})


@torch.no_grad()
def similar_users(retriever: Retriever, users: Iterable[pa.Table], k: int) -> Iterator[pa.Table]:
    """user_id, with `items` (other users, nearest first) and `scores`, from tables of users' sequences.

    A user with no known click has no vector, and appears on neither side.
    """
    ids, blocks = [], []
    for table in users:
        own, vectors = _user_vectors(retriever, table)
        ids += own.chunks
        blocks.append(user_directions(vectors))
    everyone, vectors = pa.chunked_array(ids, pa.string()).combine_chunks(), torch.cat(blocks)
    size = block_size(max(1, len(vectors)), vectors.device)
    for start in range(0, max(1, len(vectors)), size):
        scores = vectors[start : start + size] @ vectors.T
        scores.diagonal(start).fill_(-torch.inf)
        nearest, cosines = (part.cpu().numpy() for part in top_k(scores, k))
        yield id_lists(everyone, nearest, cosines).add_column(0, "user_id", everyone[start : start + size])


def _towers(retriever: Retriever) -> Towers:
    assert retriever.scorer.vectors, "a baseline has no vectors"
    return retriever.scorer.vectors


def _user_vectors(retriever: Retriever, users: pa.Table) -> tuple[pa.ChunkedArray, Tensor]:
    """The ids of those with a known click, and their vectors [N, K, d]."""
    queries = retriever.queries(Request.of(users))
    rows = np.flatnonzero(queries.has_clicks)
    return users["user_id"].take(rows), encoded(_towers(retriever).network, queries.take(rows)).vectors


def _lists(vectors: Tensor) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.flatten().cpu().numpy(), vectors.shape[1]).cast(
        pa.list_(pa.float32())
    )
