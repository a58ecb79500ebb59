"""The guard on the lists that a run is about to publish, beside those that are published now."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import compress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.config.policies import ListChecks
from evenhand.guards.checks import Check, GuardError, two_ways_on
from evenhand.registry.versions import USERS_LISTS


@dataclass(frozen=True)
class ListFacts:
    users: int
    mean_length: float
    distinct_items: int
    listed_share: float | None  # of the places in the lists, those that hold an item of the catalogue

    @classmethod
    def of(cls, candidates: Path, catalogue: pa.Array | None) -> "ListFacts":
        lists, counts = pq.ParquetFile(candidates / USERS_LISTS), Counter[str]()
        for batch in lists.iter_batches(columns=["items"]):
            found = pc.value_counts(batch["items"].flatten())
            counts.update(dict(zip(found.field("values").to_pylist(), found.field("counts").to_pylist(), strict=True)))
        users, places, listed_share = lists.metadata.num_rows, counts.total(), None
        if catalogue is not None and places:
            is_listed = pc.is_in(pa.array(list(counts)), catalogue).to_pylist()
            listed_share = sum(compress(counts.values(), is_listed)) / places
        return cls(users, places / max(1, users), len(counts), listed_share)


def list_checks(
    new: ListFacts, published: ListFacts | None, k: int, rules: ListChecks, measured_items: float | None
) -> list[Check]:
    """`measured_items` is how many items the winner listed in the holdout, if it beat the incumbent there.

    A narrower model that has won on the evidence has not collapsed, unless it is now narrower than it was then.
    """
    if published is None:
        return [Check.of("list_users", new.users, least=1), Check.of("list_length", new.mean_length, least=0.5)]
    distinct = min(published.distinct_items * min(1, k / max(1, published.mean_length)), measured_items or math.inf)
    measures = {
        "list_users": (new.users, published.users, rules.min_users_share),
        "list_length": (new.mean_length, min(k, published.mean_length), rules.min_length_share),
        "list_listed_share": (new.listed_share, published.listed_share, rules.min_listed_share),
        "list_distinct_items": (new.distinct_items, distinct, rules.min_distinct_share),
    }
    return [
        Check.of(name, observed, least=share * usual, usual=usual)
        for name, (observed, usual, share) in measures.items()
        if observed is not None and usual is not None
    ]


def stopped_lists(failed: Sequence[Check], number: int, day: date) -> GuardError:
    changes = {
        "list_users": "are for {:,.0f} users, against {:,.0f}",
        "list_length": "hold {:.1f} items on average, against {:.1f}",
        "list_listed_share": "are {:.0%} items of the catalogue, against {:.0%}",
        "list_distinct_items": "have collapsed to {:,.0f} distinct items, from {:,.0f}",
    }
    found = ", and ".join(changes[check.name].format(check.observed, check.usual or check.least) for check in failed)
    look = f"find the cause (`evenhand export candidates --date {day}` has the new lists) and mend it"
    return GuardError(
        f"The lists of version {number} are not published, since they {found}. {two_ways_on(day, look)}",
        [check.name for check in failed],
    )
