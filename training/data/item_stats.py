"""Item statistics as a day ends: which items are known, which are eligible, and how popular each is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..settings.correction import HALF_LIVES
from .co_visits import CoVisits
from .vocabulary import Vocabulary, positions

# Items that nobody clicked lately share this part of a decayed prior, by their clicks over the whole window.
LONG_RUN_SHARE = 0.02
LONG_RUN_CLICKS = 10
NEW_DAYS = 3


@dataclass(frozen=True)
class Catalogue:
    items: pa.Table  # item_id, available_from, available_until, features
    fields: Sequence[str]
    has_start_dates: bool


@dataclass(frozen=True)
class ItemStats:
    vocabulary: Vocabulary
    eligible: NDArray[np.bool_]  # [M]
    clicks: NDArray[np.int64]  # [M]
    decayed: NDArray[np.float64]  # [M, len(HALF_LIVES)]
    is_new: NDArray[np.bool_]  # [M] lately listed
    has_times: bool = True
    co_visits: CoVisits | None = None  # where they have been asked for

    @property
    def half_lives(self) -> list[float | None]:
        """Those that the prior can have, slowest first."""
        return [None, *reversed(HALF_LIVES)] if self.has_times else [None]

    def log_prior(self, half_life: float | None) -> NDArray[np.float32]:
        """[M] log click share, decayed with a half-life in hours, or not at all. Finite for every item."""
        if half_life not in self._priors:
            self._priors[half_life] = self._log_prior(half_life)
        return self._priors[half_life]

    @cached_property
    def _priors(self) -> dict[float | None, NDArray[np.float32]]:
        return {}

    def _log_prior(self, half_life: float | None) -> NDArray[np.float32]:
        share = (self.clicks + 1) / (self.clicks.sum() + len(self.clicks))
        if half_life is not None and self.has_times:
            recent = self.decayed[:, HALF_LIVES.index(half_life)]
            mass = recent + (LONG_RUN_CLICKS + LONG_RUN_SHARE * math.fsum(recent)) * share
            share = mass / math.fsum(mass)
        return np.asarray(np.log(share), dtype=np.float32)

    def with_new_items_lifted(self, log_prior: NDArray[np.float32]) -> NDArray[np.float32]:
        """A new item has had no time to gather clicks, so it counts as at least the median clicked one."""
        if not self.clicks.any():
            return log_prior
        return np.where(self.is_new, np.maximum(log_prior, np.median(log_prior[self.clicks > 0])), log_prior)


def item_stats_after(
    day: date, daily: pa.Table, catalogue: Catalogue | None, pool: pa.Array | None = None
) -> ItemStats:
    """The statistics at the end of `day`, from per-item, per-day popularity. Later rows play no part.

    A `pool` of ids takes the place of the usual rule for eligible items.
    """
    daily = daily.filter(pc.field("day") <= day)
    seen = daily["item_id"].combine_chunks()
    if pool is not None:
        features = (catalogue.items, catalogue.fields) if catalogue else ()
        vocabulary = Vocabulary.build(pa.concat_arrays([seen, pool]), *features)
        eligible = positions(vocabulary.ids, pool) >= 0
    elif catalogue is None:
        vocabulary = Vocabulary.build(seen)
        eligible = np.ones(len(vocabulary), dtype=bool)
    else:
        vocabulary, eligible = _listed(day, seen, catalogue)

    items = positions(seen, vocabulary.ids)
    hours_ago = 24.0 * (np.datetime64(day) - daily["day"].to_numpy()).astype(int)
    worth = np.array(daily["decayed"].combine_chunks().flatten()).reshape(-1, len(HALF_LIVES))
    decayed = np.zeros((len(vocabulary), len(HALF_LIVES)))
    np.add.at(decayed, items, worth * 0.5 ** (hours_ago[:, None] / np.array(HALF_LIVES)))
    clicks = np.bincount(items, daily["clicks"].to_numpy(), len(vocabulary)).astype(np.int64)
    is_new = np.zeros(len(vocabulary), dtype=bool)
    if catalogue is not None and catalogue.has_start_dates:
        lately = catalogue.items.filter(pc.field("available_from") > day - timedelta(days=NEW_DAYS))
        is_new = positions(vocabulary.ids, lately["item_id"].combine_chunks()) >= 0
    return ItemStats(vocabulary, eligible, clicks, decayed, is_new)


def _listed(day: date, seen: pa.Array, catalogue: Catalogue) -> tuple[Vocabulary, NDArray[np.bool_]]:
    since, until = pc.field("available_from"), pc.field("available_until")
    available = (since.is_null() | (since <= day)) & (until.is_null() | (until >= day))
    if catalogue.has_start_dates:
        offered = catalogue.items.filter(available)["item_id"].combine_chunks()
        vocabulary = Vocabulary.build(pa.concat_arrays([seen, offered]), catalogue.items, catalogue.fields)
        return vocabulary, positions(vocabulary.ids, offered) >= 0
    vocabulary = Vocabulary.build(seen, catalogue.items, catalogue.fields)
    return vocabulary, positions(vocabulary.ids, catalogue.items.filter(~available)["item_id"]) < 0
