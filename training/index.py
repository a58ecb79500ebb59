"""Approximate search for a large catalogue, on a CPU. FAISS is imported only by a model that has an index.

The items with the highest terms fill most lists, and are always scored. The others stand in an inverted file of
4-bit codes, with their term as one more dimension. What it finds is scored again exactly, so an index can miss an
item but never misplace one.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .head import Head
from .histories import Histories
from .scoring import ALIGNED
from .served_files import INDEX
from .top_k import top_k
from .vocabulary import NONE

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
    scale: float  # a query's entry in the term's dimension
    effort: Effort

    @classmethod
    def build(cls, items: Tensor, terms: Tensor, scale: float) -> "Index":
        """Of vectors [M, d] and terms [M]. With a user vector's usual length as `scale`, dimensions weigh alike."""
        import faiss

        order = terms.argsort(descending=True, stable=True)[: int(terms.isfinite().sum())]
        size = min(MOST_IN_HEAD, len(order) // 8 // ALIGNED * ALIGNED + ALIGNED)
        head, rest = order[:size].sort().values, order[size:].sort().values
        vectors = _widened(items[rest], (terms[rest] - terms[rest].mean()) / scale)
        width, cells = vectors.shape[1], 1 + len(rest) // ITEMS_PER_CELL
        # Cells are drawn by distance, which keeps their codes short, and searched by inner product.
        centres = faiss.IndexFlat(width, faiss.METRIC_L2)
        tail = faiss.IndexIVFPQFastScan(centres, width, cells, width, 4, faiss.METRIC_INNER_PRODUCT)
        tail.by_residual, tail.cp.spherical, tail.cp.max_points_per_centroid = True, False, TRAINING_ITEMS_PER_CELL
        tail.train(vectors)
        tail.add_with_ids(vectors, rest.numpy())
        centres.metric_type, tail.implem = faiss.METRIC_INNER_PRODUCT, ONE_QUERY_AT_A_TIME
        return cls(Head(head, items[head]), tail, scale, Effort(1, 1))

    def search(
        self, items: Tensor, terms: Tensor, users: Tensor, banned: Histories, k: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Items and scores [U, k] for users [U, K, d], and [U] whether k were left of what the tail gave."""
        (first, leading), owners = self.head.best(users, terms, banned, k), banned.owners()
        found, scores = self._from_tail(users, items, terms)
        keys = (torch.arange(len(users))[:, None] * (len(items) + 1) + found).flatten()  # sorted, as `found` is
        wanted = owners * (len(items) + 1) + banned.items
        places = torch.searchsorted(keys, wanted).clamp_max(len(keys) - 1)
        scores.view(-1)[places[keys[places] == wanted]] = -torch.inf
        is_deep_enough = (scores > -torch.inf).sum(dim=1) >= k

        found, order = torch.cat([first, found], dim=1).sort(dim=1)
        columns, best = top_k(torch.cat([leading, scores], dim=1).gather(1, order), k)
        return found.gather(1, columns.clamp_min(0)).masked_fill(columns == NONE, NONE), best, is_deep_enough

    def _from_tail(self, users: Tensor, items: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """Sorted items [U, C] and their exact scores, which are -inf for gaps and repeats."""
        import faiss

        queries = users.flatten(0, 1)
        queries = _widened(queries, queries.new_full([len(queries)], self.scale))
        reach = faiss.SearchParametersIVF()
        reach.nprobe = min(self.effort.cells, self.tail.nlist)
        _, labels = self.tail.search(queries, self.effort.depth, params=reach)
        found = torch.from_numpy(np.sort(labels.reshape(len(users), -1), axis=1))
        products = (F.embedding(found.clamp_min(0), items) @ users.mT).amax(dim=2)
        is_first = found != F.pad(found[:, :-1], (1, 0), value=NONE)
        return found, (products + terms[found]).masked_fill(~is_first, -torch.inf)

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


def _widened(vectors: Tensor, extra: Tensor) -> Any:
    return torch.cat([vectors, extra[:, None]], dim=1).numpy()
