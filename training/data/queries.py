"""What a scorer is asked: users' histories, and what their lists must not hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..settings.lists import ListRule
from .histories import Histories, owners_of
from .vocabulary import NONE, Indices, Vocabulary

SCRAMBLE = 2_654_435_761  # Knuth's multiplicative hash


@dataclass(frozen=True)
class Request:
    """Users by their ids. Each column has a row for each user."""

    histories: pa.Array  # lists of item ids, oldest first
    user_ids: pa.Array | None = None
    times: pa.Array | None = None  # a number for each click, or no list. Clicks of the same time are a basket
    excluded: pa.Array | None = None  # lists of items that the user must not get

    @classmethod
    def of(cls, users: pa.Table | pa.RecordBatch, history: str = "items") -> "Request":
        """From a stored table, with `user_id` and perhaps `times`."""
        return cls(users[history], users["user_id"], users["times"] if "times" in users.column_names else None)


@dataclass(frozen=True)
class Clicks:
    """Queries' clicks end to end, on the host. Each is [N]."""

    rows: Indices
    items: Indices
    clicks_ago: Indices  # 0 for a user's latest
    baskets_ago: Indices
    basket_sizes: Indices

    def latest(self, count: int) -> "Clicks":
        is_kept = self.clicks_ago < count
        return self if is_kept.all() else Clicks(*(column[is_kept] for column in vars(self).values()))


@dataclass(frozen=True)
class Queries:
    clicks: Histories  # of the items that the vocabulary has
    baskets: Histories  # in place of each of those items, a number that it shares only with the rest of its basket
    banned: Histories  # what each user's list must not hold

    @staticmethod
    def of(request: Request, vocabulary: Vocabulary, device: torch.device, rule: ListRule) -> "Queries":
        count, user_ids = len(request.histories), request.user_ids
        users = np.full(count, NONE) if user_ids is None else vocabulary.find("users", user_ids)
        items, owners, places = _known(request.histories, vocabulary)
        if rule.has_baskets and request.times is not None:
            items, places = _in_baskets(items, owners, places, request)
        clicks = Histories.of(items, owners, users, device)
        banned = clicks if rule.exclude_seen else clicks.emptied()
        if request.excluded is not None:
            banned = banned.joined(Histories.of(*_known(request.excluded, vocabulary)[:2], users, device))
        return Queries(clicks, replace(clicks, items=torch.from_numpy(places).to(device)), banned)

    def __len__(self) -> int:
        return len(self.clicks)

    @property
    def has_clicks(self) -> NDArray[np.bool_]:
        bounds = self.clicks.bounds.cpu().numpy()
        return np.asarray(bounds[1:] > bounds[:-1])

    def take(self, rows: Tensor | Indices) -> Self:
        """The rows [N], which are distinct and in order."""
        return self if len(rows) == len(self) else self._taken(torch.as_tensor(rows, device=self.clicks.items.device))

    def split(self, size: int) -> Iterator[tuple[Indices, Self]]:
        """Into blocks, each with its rows."""
        for start in range(0, len(self), size):
            rows = np.arange(start, min(start + size, len(self)))
            yield rows, self.take(rows)

    def _taken(self, rows: Tensor) -> Self:
        return replace(
            self, clicks=self.clicks.take(rows), baskets=self.baskets.take(rows), banned=self.banned.take(rows)
        )

    @cached_property
    def flat(self) -> Clicks:
        rows, items = _on_host(self.clicks)
        last = self.clicks.bounds.cpu().numpy()[rows + 1] - 1
        labels, is_first = self.baskets.items.cpu().numpy(), np.ones(len(rows), dtype=bool)
        is_first[1:] = labels[1:] != labels[:-1]
        baskets = is_first.cumsum()
        return Clicks(rows, items, last - np.arange(len(rows)), baskets[last] - baskets, np.bincount(baskets)[baskets])

    @cached_property
    def flat_banned(self) -> tuple[Indices, Indices]:
        """Rows and items, on the host."""
        return _on_host(self.banned)


def _on_host(histories: Histories) -> tuple[Indices, Indices]:
    bounds = histories.bounds.cpu().numpy()
    return np.arange(len(histories)).repeat(bounds[1:] - bounds[:-1]), histories.items.cpu().numpy()


def _known(lists: pa.Array, vocabulary: Vocabulary) -> tuple[Indices, Indices, Indices]:
    """The items of the lists that the vocabulary has, their rows, and their places among all the lists' entries."""
    items = vocabulary.find("ids", pc.list_flatten(lists))
    places = np.flatnonzero(items != NONE)
    return items[places], owners_of(lists)[places], places


def _in_baskets(items: Indices, owners: Indices, places: Indices, request: Request) -> tuple[Indices, Indices]:
    """The items by time, and their baskets' numbers. A hash orders each basket, so the order given cannot matter."""
    every_owner, timed = owners_of(request.histories), owners_of(request.times)
    times = np.arange(len(every_owner), dtype=np.float64)
    times[np.bincount(timed, minlength=len(request.histories))[every_owner] > 0] = pc.list_flatten(request.times)
    order = np.lexsort((items * SCRAMBLE % 2**32, times[places], owners))
    times, is_first = times[places[order]], np.ones(len(order), dtype=bool)
    is_first[1:] = (times[1:] != times[:-1]) | (owners[1:] != owners[:-1])
    return items[order], is_first.cumsum()
