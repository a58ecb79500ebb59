"""The items that a model knows, and their features, as indices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

NONE = -1  # the index of padding, and of anything unknown
NO_NAMES = pa.array([], pa.string())
MOST_LOOKED_UP = 2500

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]


def positions(values: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """Where each value stands in `among`, or NONE."""
    return np.array(pc.index_in(values, value_set=among).fill_null(NONE), dtype=np.int64)


@dataclass(frozen=True)
class Vocabulary:
    ids: pa.Array  # [M] sorted, so that the order of indices breaks ties by id
    fields: tuple[str, ...]  # [F]
    values: pa.Array  # [V] of "field<US>value"; having no value is the empty value
    tokens: tuple[NDArray[np.int64], ...]  # for each field, [M, its most values] into `values`, padded with NONE
    users: pa.Array = field(default_factory=lambda: NO_NAMES)  # [U] sorted, if the model has a vector for each

    def __len__(self) -> int:
        return len(self.ids)

    def names(self, key: str) -> pa.Array:
        """The `ids`, `values`, `fields` or `users`."""
        return pa.array(self.fields, pa.string()) if key == "fields" else getattr(self, key)

    def find(self, key: str, wanted: pa.Array) -> NDArray[np.int64]:
        """As `positions` among the `ids` or `users`, without hashing them all anew for one request."""
        if len(wanted) > MOST_LOOKED_UP:
            return positions(wanted, self.names(key))
        if key not in self._places:
            self._places[key] = {name: place for place, name in enumerate(self.names(key).to_pylist())}
        return np.array([self._places[key].get(name, NONE) for name in wanted.to_pylist()], dtype=np.int64)

    @cached_property
    def _places(self) -> dict[str, dict[str, int]]:
        return {}

    def changed_features(self, later: "Vocabulary") -> str | None:
        """How a later vocabulary describes the same items in terms that this one lacks, if it does."""
        if set(later.fields) != set(self.fields):
            return f"its features were {list(self.fields)}, and are now {list(later.fields)}"
        is_shared, is_known = positions(later.ids, self.ids) != NONE, positions(later.values, self.values) != NONE
        for name, tokens in zip(later.fields, later.tokens, strict=True):
            used = tokens[is_shared]
            if is_shared.any() and is_known[used[used != NONE]].mean() < 0.5:
                return f"most values of the feature `{name}` have changed"
        return None

    def distinct_values(self, name: str) -> int:
        tokens = self.tokens[self.fields.index(name)]
        return len(np.unique(tokens[tokens != NONE]))

    @classmethod
    def build(cls, ids: pa.Array, catalogue: pa.Table | None = None, fields: Sequence[str] = ()) -> "Vocabulary":
        """From item ids in any order, and a catalogue with item_id and `features`, a set for each field."""
        ids = pc.unique(ids).sort()
        if catalogue is None or not fields:
            return cls(ids, (), NO_NAMES, ())
        features = catalogue["features"].combine_chunks().take(pc.index_in(ids, value_set=catalogue["item_id"]))
        values: list[pa.Array] = []
        tokens = []
        for place, name in enumerate(fields):
            sets = pc.list_element(features, place)
            sizes = np.array(pc.list_value_length(sets).fill_null(0))
            flat = sets.flatten()
            distinct = pa.concat_arrays([pa.array([""]), pc.unique(flat).sort()])
            table = np.full((len(ids), max(1, sizes.max(initial=0))), NONE)
            table[np.arange(table.shape[1]) < sizes[:, None]] = positions(flat, distinct)
            table[sizes == 0, 0] = 0
            tokens.append(np.where(table == NONE, NONE, table + sum(map(len, values))))
            values.append(pc.binary_join_element_wise(name, distinct, "\x1f"))
        return cls(ids, tuple(fields), pa.concat_arrays(values), tuple(tokens))
