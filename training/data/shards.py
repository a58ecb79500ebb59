"""A file of users' clicks or pairs, as tensors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from .batches import Batch, Futures, Pairs, Visits
from .histories import clicks_before, owners_of
from .vocabulary import NONE, Indices, Vocabulary, positions


@dataclass(frozen=True)
class Selection:
    """The examples from `since` up to `until` (microseconds), of the users whose draws pass a filter."""

    since: int = 0
    until: int = 2**62
    users: Callable[[Indices], NDArray[np.bool_]] | None = None

    def among(self, times: Indices, draws: Indices) -> Indices:
        wanted = (times >= self.since) & (times < self.until)
        return np.flatnonzero(wanted & self.users(draws) if self.users else wanted)


@dataclass(frozen=True)
class Shard:
    items: Tensor  # [N] every user's clicks, one user after another
    starts: Tensor  # [n] where each example's user begins in `items`
    cuts: Tensor  # [n] where its history ends
    ends: Tensor  # [n] where its user's clicks end, or pass the selection's
    targets: Tensor  # [n]
    users: Tensor  # [n]

    @classmethod
    def read(cls, file: Path, vocabulary: Vocabulary, selection: Selection, device: torch.device) -> "Shard":
        """A user's first click is an example too, so targets are distributed exactly as clicks are."""
        clicks = _Clicks(pq.read_table(file), vocabulary)
        chosen = selection.among(clicks.times, clicks.draws[clicks.owners])
        chosen = chosen[clicks.is_counted[chosen]]
        columns = clicks.examples(clicks.owners[chosen], chosen, clicks.items[chosen], selection)
        return cls(*(torch.from_numpy(column).to(device) for column in columns))

    def __len__(self) -> int:
        return len(self.targets)

    def learned_items(self) -> Tensor:
        return self.targets

    def batch(self, rows: Tensor, length: int) -> Batch:
        history = clicks_before(self.items, self.starts[rows], self.cuts[rows], length)
        return Batch(history, self.targets[rows], self.users[rows])

    def with_futures(self, rows: Tensor, length: int) -> Futures:
        places = self.cuts[rows, None] + torch.arange(length - 1, -1, -1, device=rows.device)
        future = torch.where(places < self.ends[rows, None], self.items[places.clamp_max(len(self.items) - 1)], NONE)
        return Futures(**vars(self.batch(rows, length)), future=future)


@dataclass(frozen=True)
class PairShard(Shard):
    others: Tensor  # [n]
    labels: Tensor  # [n, 2]

    @classmethod
    def read(cls, file: Path, vocabulary: Vocabulary, selection: Selection, device: torch.device) -> "PairShard":
        table = pq.read_table(file)
        clicks, owners = _Clicks(table, vocabulary), owners_of(table["pairs"])
        pairs = pa.Table.from_struct_array(pc.list_flatten(table["pairs"].combine_chunks()))
        chosen = selection.among(pairs["time"].to_numpy(), clicks.draws[owners])
        pairs, owners = pairs.take(chosen), owners[chosen]
        preferred, other = (positions(pairs[side], vocabulary.ids) for side in ("preferred", "other"))
        labels = np.stack([pairs[side].to_numpy() for side in ("preferred_label", "other_label")], axis=1)
        cuts = clicks.first_from(owners, pairs["since"].to_numpy())
        columns = *clicks.examples(owners, cuts, preferred, selection), other, labels.astype(np.float32)
        return cls(*(torch.from_numpy(column).to(device) for column in columns))

    def learned_items(self) -> Tensor:
        return torch.cat([self.targets, self.others])

    def batch(self, rows: Tensor, length: int) -> Pairs:
        return Pairs(**vars(super().batch(rows, length)), other=self.others[rows], labels=self.labels[rows])


@dataclass(frozen=True)
class VisitShard(Shard):
    """Its examples are impressions, a visit after another."""

    visits: Tensor  # [n] each one's, numbered from 0
    places: Tensor  # [n]
    labels: Tensor  # [n]

    @classmethod
    def read(cls, file: Path, vocabulary: Vocabulary, selection: Selection, device: torch.device) -> "VisitShard":
        table = pq.read_table(file)
        clicks, owners = _Clicks(table, vocabulary), owners_of(table["visits"])
        visits = pc.list_flatten(table["visits"].combine_chunks())
        since = visits.field("since").to_numpy()
        chosen = selection.among(since, clicks.draws[owners])
        shown, cuts = visits.field("shown").take(chosen), clicks.first_from(owners[chosen], since[chosen])
        rows, numbers = shown.flatten(), owners_of(shown)
        items = positions(rows.field("item"), vocabulary.ids)
        columns = (
            *clicks.examples(owners[chosen][numbers], cuts[numbers], items, selection),
            numbers,
            np.array(rows.field("place"), dtype=np.int64),
            np.array(rows.field("clicked"), dtype=np.float32),
        )
        return cls(*(torch.from_numpy(column).to(device) for column in columns))

    def shuffled(self, size: int, length: int, chance: torch.Generator) -> Iterator[Visits]:
        """Visits stay together, so that a history is encoded once for all of its impressions."""
        device = self.visits.device
        order = torch.randperm(int(self.visits[-1]) + 1, generator=chance).to(device)[self.visits].argsort(stable=True)
        is_first = F.pad(self.visits[order].diff() != 0, (1, 0), value=True)
        is_first[::size] = True
        counts = (is_first.nonzero()[:, 0] // size).bincount().tolist()
        for rows, firsts, marks in zip(
            order.split(size), order[is_first].split(counts), is_first.split(size), strict=True
        ):
            begun = self.batch(firsts, length)
            columns = marks.cumsum(0) - 1, self.places[rows], self.labels[rows]
            yield Visits(begun.history, self.targets[rows], begun.user, *columns)


class _Clicks:
    def __init__(self, table: pa.Table, vocabulary: Vocabulary) -> None:
        items = positions(pc.list_flatten(table["items"]), vocabulary.ids)
        is_known = items != NONE  # one from before the window need not be
        self.items, self.owners = items[is_known], owners_of(table["items"])[is_known]
        self.times: Indices = pc.list_flatten(table["times"]).to_numpy()[is_known]
        # A click that is not counted stays in the history, and is no target.
        counted = pc.list_flatten(table["counted"]) if "counted" in table.column_names else is_known
        self.is_counted: NDArray[np.bool_] = np.array(counted, dtype=bool)[is_known]
        self.draws: Indices = table["draw"].to_numpy()
        self._users = positions(table["user_id"], vocabulary.users) if len(vocabulary.users) else self.draws

    def first_from(self, owners: Indices, times: Indices) -> Indices:
        """Where each owner's clicks at or after a time begin. Times become ranks, to fit in one key with the owner."""
        distinct = np.unique(self.times)
        keys = self.owners * (len(distinct) + 1) + np.searchsorted(distinct, self.times)
        return np.searchsorted(keys, owners * (len(distinct) + 1) + np.searchsorted(distinct, times))

    def examples(self, owners: Indices, cuts: Indices, targets: Indices, selection: Selection) -> list[Indices]:
        starts = np.searchsorted(self.owners, np.arange(len(self.draws)))
        ends = starts + np.bincount(self.owners[self.times < selection.until], minlength=len(starts))
        return [self.items, starts[owners], cuts, ends[owners], targets, self._users[owners]]
