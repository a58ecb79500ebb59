"""Tell a person which of the ids that they gave match nothing, and what they may have meant."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.ingest.ledger import Ledger
from evenhand.storage.layout import Home, parquet_files

MOST_SHOWN = 20

Unmatched = dict[str, str | None]  # each id, with a stored one that is spelt almost alike


def find_unmatched(ids: Collection[str], sources: Iterable[Collection[str]]) -> Unmatched:
    """Takes no more of the sources of known ids than it must."""
    left: Unmatched = dict.fromkeys(sorted(ids))
    for known in sources:
        for found in left.keys() & known:
            del left[found]
        if not left:
            break
        alike = {_spelling(other): other for other in known}
        left = {given: near or alike.get(_spelling(given)) for given, near in left.items()}
    return left


def ids_in(file: Path, column: str) -> set[str]:
    return set(pc.unique(pq.ParquetFile(file).read([column])[column]).drop_null().to_pylist())


def event_files(home: Home) -> Iterator[Path]:
    """The latest first."""
    for _, partition in sorted(Ledger.of(home).days.items(), reverse=True):
        yield from parquet_files(home.path(partition.folder))


def describe_unmatched(unmatched: Unmatched, what: str) -> str:
    if not unmatched:
        return ""
    likely_first = sorted(unmatched.items(), key=lambda entry: entry[1] is None)[:MOST_SHOWN]
    shown = [f"{given!r}" + (f" (did you mean {near!r}?)" if near else "") for given, near in likely_first]
    more = f", and {len(unmatched) - MOST_SHOWN:,} more" if len(unmatched) > MOST_SHOWN else ""
    return f"{len(unmatched):,} id(s) match nothing {what}: {', '.join(shown)}{more}."


def _spelling(text: str) -> str:
    """Without what typing and spreadsheets change: case, punctuation and leading zeros."""
    return re.sub(r"[\W_]", "", text.casefold()).lstrip("0")
