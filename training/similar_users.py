"""Each user's nearest others, by the cosine of their vectors."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import torch

from .encoders.encoder import tastes
from .model import Model
from .retrieval import id_lists
from .scoring import block_size
from .top_k import top_k
from .vectors import encoded_users


@torch.no_grad()
def similar_users(model: Model, users: Iterable[pa.Table], k: int) -> Iterator[pa.Table]:
    """user_id, with `items` (other users, nearest first) and `scores`, from tables of user_id and clicked `items`.

    A user with no known click has no vector, and appears on neither side.
    """
    ids, blocks = [], []
    for known, vectors in (encoded_users(model, table) for table in users):
        ids += known["user_id"].chunks
        blocks.append(tastes(vectors))
    everyone, vectors = pa.chunked_array(ids, pa.string()).combine_chunks(), torch.cat(blocks)
    size = block_size(max(1, len(vectors)), model.device)
    for start in range(0, max(1, len(vectors)), size):
        scores = vectors[start : start + size] @ vectors.T
        scores.diagonal(start).fill_(-torch.inf)
        nearest, cosines = (part.cpu().numpy() for part in top_k(scores, k))
        yield id_lists(everyone, nearest, cosines).add_column(0, "user_id", everyone[start : start + size])
