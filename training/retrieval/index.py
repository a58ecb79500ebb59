"""Approximate search for a large catalogue, on a CPU. FAISS is imported only by a model that has an index.

The items with the highest biases fill most lists, and are always scored. The others stand in an inverted file of
4-bit codes, with their bias as one more dimension. What it finds is scored again exactly, so an index can miss an
item but never misplace one.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.vocabulary import NONE
from ..served_files import INDEX
from .queries import EncodedQueries
from .scoring import ALIGNED
from .search import Found, Head, Search
from .top_k import top_k

MOST_IN_HEAD = 2**14
ITEMS_PER_CELL = 500
TRAINING_ITEMS_PER_CELL = 50
ONE_QUERY_AT_A_TIME = 11  # FAISS's name for it. A list then does not depend on who else is in the batch


@dataclass(frozen=True)
class Effort:
    cells: int  # that a query looks into
    depth: int  # how many of their items are scored exactly


@dataclass(frozen=True)
class Index:
    head: Head
    tail: Any  # FAISS's
    scale: float  # a query's entry in the bias's dimension
    effort: Effort

    @classmethod
    def build(cls, items: Tensor, bias: Tensor, scale: float) -> "Index":
        """Of vectors [M, d] and bias [M]. With a user vector's usual length as `scale`, dimensions weigh alike."""
        import faiss

        order = bias.argsort(descending=True, stable=True)[: int(bias.isfinite().sum())]
        size = min(MOST_IN_HEAD, len(order) // 8 // ALIGNED * ALIGNED + ALIGNED)
        head, rest = order[:size].sort().values, order[size:].sort().values
        vectors = _widened(items[rest], (bias[rest] - bias[rest].mean()) / scale)
        width, cells = vectors.shape[1], 1 + len(rest) // ITEMS_PER_CELL
        # Cells are drawn by distance, which keeps their codes short, and searched by inner product.
        centres = faiss.IndexFlat(width, faiss.METRIC_L2)
        tail = faiss.IndexIVFPQFastScan(centres, width, cells, width, 4, faiss.METRIC_INNER_PRODUCT)
        tail.by_residual, tail.cp.spherical, tail.cp.max_points_per_centroid = True, False, TRAINING_ITEMS_PER_CELL
        tail.train(vectors)
        tail.add_with_ids(vectors, rest.numpy())
        centres.metric_type, tail.implem = faiss.METRIC_INNER_PRODUCT, ONE_QUERY_AT_A_TIME
        return cls(Head(head, items[head]), tail, scale, Effort(1, 1))

    def save(self, folder: Path) -> None:
        import faiss

        (folder / INDEX).write_bytes(faiss.serialize_index(self.tail).tobytes())
        facts = {"head": self.head.items.tolist(), "scale": self.scale, "effort": vars(self.effort)}
        (folder / "index.json").write_text(json.dumps(facts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, items: Tensor) -> "Index":
        import faiss

        facts, tail = json.loads((folder / "index.json").read_bytes()), np.fromfile(folder / INDEX, np.uint8)
        head = torch.tensor(facts["head"])
        return cls(Head(head, items[head]), faiss.deserialize_index(tail), facts["scale"], Effort(**facts["effort"]))


@dataclass(frozen=True)
class Indexed(Search):
    """Leaves to exact search the users whose exclusions leave fewer than k of what the tail gave."""

    index: Index
    items: Tensor  # [M, d]
    bias: Tensor  # [M]

    def width(self, queries: EncodedQueries, k: int) -> int:
        return len(self.index.head)

    def best(self, queries: EncodedQueries, k: int) -> Iterator[Found]:
        first, leading = self.index.head.best(queries, self.bias, k)
        found, scores = self._from_tail(queries.vectors)
        stride = len(self.items) + 1
        keys = (torch.arange(len(queries))[:, None] * stride + found).flatten()  # sorted, as `found` is
        banned = queries.banned.owners() * stride + queries.banned.items
        places = torch.searchsorted(keys, banned).clamp_max(len(keys) - 1)
        scores.view(-1)[places[keys[places] == banned]] = -torch.inf
        is_deep_enough = (scores > -torch.inf).sum(dim=1) >= k

        found, order = torch.cat([first, found], dim=1).sort(dim=1)
        columns, best = top_k(torch.cat([leading, scores], dim=1).gather(1, order), k)
        yield Found(found.gather(1, columns.clamp_min(0)).masked_fill(columns == NONE, NONE), best, is_deep_enough)

    def _from_tail(self, users: Tensor) -> tuple[Tensor, Tensor]:
        """Sorted items [U, C] and their exact scores, which are -inf for gaps and repeats."""
        import faiss

        queries = users.flatten(0, 1)
        queries = _widened(queries, queries.new_full([len(queries)], self.index.scale))
        reach = faiss.SearchParametersIVF()
        reach.nprobe = min(self.index.effort.cells, self.index.tail.nlist)
        _, labels = self.index.tail.search(queries, self.index.effort.depth, params=reach)
        found = torch.from_numpy(np.sort(labels.reshape(len(users), -1), axis=1))
        products = (F.embedding(found.clamp_min(0), self.items) @ users.mT).amax(dim=2)
        is_first = found != F.pad(found[:, :-1], (1, 0), value=NONE)
        return found, (products + self.bias[found]).masked_fill(~is_first, -torch.inf)


def _widened(vectors: Tensor, extra: Tensor) -> Any:
    return torch.cat([vectors, extra[:, None]], dim=1).numpy()
