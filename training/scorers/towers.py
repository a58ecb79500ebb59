"""Two towers as a scorer: an item's best inner product with the user's vectors, plus its bias."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.queries import Queries
from ..data.vocabulary import Floats, Indices
from ..recipes import Recipe
from ..retrieval.exact_search import Exhaustive, Pruned
from ..retrieval.index import Index, Indexed
from ..retrieval.item_bias import ItemBias
from ..retrieval.queries import EncodedQueries, encoded
from ..retrieval.scoring import block_size, item_vectors, padded
from ..retrieval.search import Block
from ..retrieval.sweep import sweep_of
from ..settings.members import TOWERS
from .popular import Personal, Popular

NO_ITEMS = np.zeros(0, dtype=np.int64)


class Towers(Personal):
    """Picks the searches that suit the queries. Without an index, its lists are exact."""

    def __init__(
        self, network: Recipe, biases: Sequence[ItemBias], blocked: Indices = NO_ITEMS, items: Tensor | None = None
    ) -> None:
        """`items` are the network's item vectors, if at hand."""
        self.network, self.items = network, item_vectors(network) if items is None else items
        self.unblocked, self._biases = biases, [bias.without(blocked) for bias in biases]
        super().__init__(Popular([bias.prior for bias in self._biases]))
        self.bias = padded(self._biases[0].personal, self.items.device)
        self.index: Index | None = None
        self.indexed_depth = 0  # the index's recall is known only so far down
        self._pruned: dict[int, Pruned] = {}

    @property
    def vectors(self) -> "Towers":
        return self

    @property
    def searches(self) -> Mapping[str, "Towers"]:
        return {TOWERS: self}

    def search(self, queries: EncodedQueries, k: int) -> Iterator[Block]:
        waiting = torch.ones(len(queries), dtype=torch.bool, device=self.items.device)
        if len(self._biases) > 1:
            yield from sweep_of(self.items, self._biases).settle(queries, waiting, k)
            return
        exhaustive, size = Exhaustive(self.items, self.bias), block_size(len(self.items), self.items.device)
        if self.index and k <= self.indexed_depth:
            yield from Indexed(self.index, self.items, self.bias).settle(queries, waiting, k)
        elif len(queries) > 2 * size:
            if not (pruned := self._pruned.get(k)):
                sample = queries.take(np.arange(size))
                (found,) = exhaustive.best(sample, k)
                pruned = Pruned(self.items, self.bias, sample, found)
                self._pruned, waiting[:size] = {k: pruned}, False
                yield np.arange(size), 0, found
            if pruned.saves_work:
                yield from pruned.settle(queries, waiting, k)
        yield from exhaustive.settle(queries, waiting, k)

    def affinities(self, queries: EncodedQueries, items: Indices) -> Floats:
        """Of items [U, C], without their bias."""
        chosen, size = torch.from_numpy(items.clip(0)).to(self.items.device), 1 + 2**13 // max(1, items.shape[1])
        blocks = zip(chosen.split(size), queries.vectors.split(size), strict=True)  # small enough for the cache
        products = [(users @ F.embedding(own, self.items).mT).amax(dim=1) for own, users in blocks]
        return torch.cat(products).cpu().numpy()

    def _blocks(self, queries: Queries, k: int, explain: bool) -> Iterator[Block]:
        return self.search(encoded(self.network, queries), k)

    def _scores(self, queries: Queries, items: Indices) -> Floats:
        return self.affinities(encoded(self.network, queries), items) + self._biases[0].personal[items]
