"""Each user's nearest others, by the cosine of their vectors."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import torch
from torch.nn import functional as F

from .encoders.encoder import tastes
from .histories import Histories
from .model import Model
from .retrieval import id_lists
from .scoring import MOST_USERS_PER_BLOCK, block_size, user_vectors
from .top_k import GROUP, top_k


@torch.no_grad()
def similar_users(model: Model, users: Iterable[pa.Table], k: int) -> Iterator[pa.Table]:
    """user_id, with `items` (other users, nearest first) and `scores`, from tables of user_id and clicked `items`.

    A user with no known click has no vector, and appears on neither side.
    """
    assert model.network is not None
    ids, blocks = [], [torch.zeros(0, model.settings.width, device=model.device)]
    for table in users:
        known = Histories.of(table["items"], model.vocabulary, model.device, table["user_id"])
        rows = (known.lengths > 0).nonzero()[:, 0]
        ids += table["user_id"].take(rows.cpu().numpy()).chunks
        parts = filter(len, rows.split(MOST_USERS_PER_BLOCK))
        blocks += [tastes(user_vectors(model.network, known.take(part))) for part in parts]
    everyone, vectors = pa.chunked_array(ids, pa.string()).combine_chunks(), torch.cat(blocks)
    others = F.pad(vectors, (0, 0, 0, GROUP - len(vectors) % GROUP))
    size = block_size(len(others), model.device)
    for start in range(0, max(1, len(vectors)), size):
        scores = vectors[start : start + size] @ others.T
        scores[:, len(vectors) :] = -torch.inf
        scores.diagonal(start).fill_(-torch.inf)
        nearest, cosines = (part.cpu().numpy() for part in top_k(scores, k))
        yield id_lists(everyone, nearest, cosines).add_column(0, "user_id", everyone[start : start + size])
