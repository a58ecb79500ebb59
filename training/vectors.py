"""A served model as vectors, for a database that searches by inner product. The item's term is the last dimension."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from .histories import Histories
from .model import Model
from .retrieval import Ranker
from .scoring import MOST_USERS_PER_BLOCK, user_vectors


def item_table(ranker: Ranker) -> Iterator[pa.Table]:
    """item_id and vector of the items that may be offered."""
    for rows in ranker.personal.isfinite().nonzero()[:, 0].split(2**16):
        vectors = torch.cat([ranker.items[rows], ranker.personal[rows, None]], dim=1)
        yield pa.table({"item_id": ranker.model.vocabulary.ids.take(rows.cpu().numpy()), "vector": _lists(vectors)})


def user_table(model: Model, users: pa.Table) -> pa.Table:
    """user_id and vector, from user_id and clicked `items`: a row for each vector, and none without a known click."""
    known, vectors = encoded_users(model, users)
    owners = known["user_id"].take(np.arange(len(known)).repeat(vectors.shape[1]))
    return pa.table({"user_id": owners, "vector": _lists(F.pad(vectors, (0, 1), value=1).flatten(0, 1))})


def encoded_users(model: Model, users: pa.Table) -> tuple[pa.Table, Tensor]:
    """Those rows of user_id and clicked `items` that have a known click, and their vectors [U, K, d]."""
    assert model.network is not None
    known = Histories.of(users["items"], model.vocabulary, model.device, users["user_id"])
    rows = (known.lengths > 0).nonzero()[:, 0]
    parts = [user_vectors(model.network, known.take(part)) for part in rows.split(MOST_USERS_PER_BLOCK) if len(part)]
    vectors = torch.cat(parts) if parts else torch.zeros(0, 1, model.settings.width, device=model.device)
    return users.take(rows.cpu().numpy()), vectors


def _lists(vectors: Tensor) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.flatten().cpu().numpy(), vectors.shape[1]).cast(
        pa.list_(pa.float32())
    )
