"""A served model as vectors: for a database that searches by inner product, and to find similar users."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from ..nn.encoders.encoder import user_directions
from ..recipes.model import Model
from .queries import Queries
from .scoring import block_size
from .searcher import Searcher, id_lists
from .top_k import top_k


def item_table(searcher: Searcher) -> Iterator[pa.Table]:
    """item_id and vector of the items that may be offered. An item's bias is its vector's last entry."""
    for rows in searcher.bias.isfinite().nonzero()[:, 0].split(2**16):
        vectors = torch.cat([searcher.items[rows], searcher.bias[rows, None]], dim=1)
        yield pa.table({"item_id": searcher.model.vocabulary.ids.take(rows.cpu().numpy()), "vector": _lists(vectors)})


def user_table(model: Model, users: pa.Table) -> pa.Table:
    """user_id and vector, from user_id and clicked `items`: a row for each vector, and none without a known click."""
    rows, vectors = Queries.of(model, users["items"], users["user_id"]).encoded()
    owners = users["user_id"].take(rows.repeat(vectors.shape[1]))
    return pa.table({"user_id": owners, "vector": _lists(F.pad(vectors, (0, 1), value=1).flatten(0, 1))})


@torch.no_grad()
def similar_users(model: Model, users: Iterable[pa.Table], k: int) -> Iterator[pa.Table]:
    """user_id, with `items` (other users, nearest first) and `scores`, from tables of user_id and clicked `items`.

    A user with no known click has no vector, and appears on neither side.
    """
    ids, blocks = [], []
    for table in users:
        rows, vectors = Queries.of(model, table["items"], table["user_id"]).encoded()
        ids += table["user_id"].take(rows).chunks
        blocks.append(user_directions(vectors))
    everyone, vectors = pa.chunked_array(ids, pa.string()).combine_chunks(), torch.cat(blocks)
    size = block_size(max(1, len(vectors)), model.device)
    for start in range(0, max(1, len(vectors)), size):
        scores = vectors[start : start + size] @ vectors.T
        scores.diagonal(start).fill_(-torch.inf)
        nearest, cosines = (part.cpu().numpy() for part in top_k(scores, k))
        yield id_lists(everyone, nearest, cosines).add_column(0, "user_id", everyone[start : start + size])


def _lists(vectors: Tensor) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.flatten().cpu().numpy(), vectors.shape[1]).cast(
        pa.list_(pa.float32())
    )
