"""Tell from a file's names and first rows what its columns are. Where two could be meant, ask."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evenhand.errors import UsageError
from evenhand.init.draft import Draft
from evenhand.spark_jobs.reading.formats import LIST_SEPARATOR, opened, read_columns
from evenhand.spark_jobs.settings import MISSING, MOST_VALUES, PADDING, column_key

SAMPLED_ROWS = 200_000
MOST_FEATURES_PICKED = 12
USERS = ("user", "customer", "visitor", "member", "client", "account", "reviewer", "reader", "shopper")
ITEMS = ("item", "product", "article", "video", "movie", "content", "track", "song", "book", "listing", "stock", "sku")
TIMES = ("timestamp", "time", "date", "datetime", "ts", "dt")
# Each is matched against a name's lower-case words, joined by spaces.
ROLES = {
    "user": rf"(.* )?({'|'.join(USERS)})( ?id| pseudo id| key)|{'|'.join(USERS)}|uid",
    "session": r"(.* )?(session|anonymous|cookie) ?id|session",
    "item": rf"(.* )?({'|'.join(ITEMS)}) ?(id|code|key)|{'|'.join(ITEMS)}|iid|asin|isbn",
    "time": rf"(.* )?({'|'.join(TIMES)}|at|when|day)( .*)?|.*(time|date|timestamp)",
    "order": r"(event |click )?(seq|sequence|index)( (no|number))?|(event|click) (no|number|order)",
    "position": r"(.* )?(position|slot)|rank",
    "random": r"(is )?rand(om)?",
    "click": r"(is |was |has )?click(ed)?|label",
    "rating": r"ratings?|stars|overall",
    "kind": r"event( ?(type|name))?|action( type)?|behaviou?r( type)?",
    "quantity": r"quantity|qty",
    "listed": r"(available from|listed|published|released?|created|upload(ed)?)( (at|on|date|dt|ts))*",
}
# A header is told from a title above it by names like these.
USUAL_NAMES = [*TIMES, "id", "title", "category", *(name + end for name in USERS + ITEMS for end in ("", "id", "_id"))]
A_TIME = re.compile(r"\d{9,19}(\.\d+)?|(19|20)\d{6}|\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}.*|[a-zA-Z]{3,9}\.? \d.*\d{4}.*")
AN_EPOCH = re.compile(r"\d{9,19}(\.0+)?")
A_TIME_OF_DAY = re.compile(r"(?<![-+:\d])(?!00?:00(:00)?(?![:\d]))\d\d?:\d\d|\d{9}")
IN_DOUBT = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}.*|\d{8}|(19|20)\d{12}")
A_NUMBER = re.compile(r"[$€£¥]?-?(\d+([.,]\d+)?([eE][-+]?\d+)?|\d{1,3}([., ]\d{3})+[.,]\d\d?) ?[€%]?")
FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}

Sample = dict[str, list[str]]  # by column. A missing value is the empty text


def _sample(files: Sequence[Path]) -> Sample:
    for file in sorted(files, key=lambda file: -file.stat().st_size):
        with opened(file, USUAL_NAMES) as found:
            names = [name for name, _ in found.columns if name.strip()]
        sample = {
            name.strip(): ["" if (text := (cell or "").strip(PADDING)) in MISSING else text for cell in cells]
            for name, cells in read_columns(file, names, SAMPLED_ROWS).items()
        }
        if any(map(any, sample.values())):
            return sample
    raise UsageError(f"{files[0]} has no row below its header.")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _named(sample: Sample, role: str) -> list[str]:
    return [name for name in sample if re.fullmatch(ROLES[role], _words(name))]


def _are(pattern: re.Pattern[str], cells: Sequence[str], share: float = 1.0) -> bool:
    present = set(filter(None, cells))
    return bool(present) and sum(bool(pattern.fullmatch(cell)) for cell in present) >= share * len(present)


def _settle(draft: Draft, setting: str, found: Sequence[str], sample: Sample, option: str | None = None) -> None:
    if len(found) == 1:
        draft.set(setting, found[0])
        return
    doubt = f"It could be {' or '.join(found)}." if found else f"No name tells, among {', '.join(sample):.300}."
    draft.ask(
        setting,
        doubt + (f" To have the log looked at too, run init again with --force --{option} COLUMN." if option else ""),
    )


def describe_events(draft: Draft, files: Sequence[Path], named: Mapping[str, str]) -> None:
    sample = _sample(files)
    times = [name for name in sample if _are(A_TIME, sample[name], 0.9)]
    times = [name for name in _named(sample, "time") if name in times] or [
        column for column in times if "id" not in _words(column)
    ]
    clocked = [
        name for name in times if any(":" in cell or (cell[:9].isdigit() and len(cell) > 8) for cell in sample[name])
    ]
    sessions = _named(sample, "session")
    found = {"user": _named(sample, "user") or sessions, "item": _named(sample, "item"), "time": clocked or times}
    for role, names in found.items():
        _settle(draft, f"events.{role}", [named[role]] if role in named else names, sample, role)
    by_key = {column_key(name): cells for name, cells in sample.items()}
    user, time = (str(draft.value(f"events.{role}")) for role in ("user", "time"))
    if len(sessions) == 1 and sessions != [user] and not all(by_key.get(column_key(user), "?")):
        draft.set("events.user", [user, *sessions], "the session stands in where the user is missing")
    if "time_format" in named:
        draft.set("events.time_format", named["time_format"])
    elif _are(IN_DOUBT, cells := by_key.get(column_key(time), []), 0.5):
        draft.ask(
            "events.time_format",
            f"Times like `{max(cells)}` are never guessed at. Write a pattern such as '%d/%m/%Y %H:%M', or, to have "
            "the log looked at too, run init again with --force --time-format PATTERN.",
        )
    _describe_outcome(draft, sample)
    _describe_places(draft, sample, has_dates_only=_are_dates(by_key.get(column_key(time), [])))


def _flags(sample: Sample, role: str) -> list[str]:
    return [name for name in _named(sample, role) if {cell.lower() for cell in sample[name]} - {""} <= FLAGS]


def _describe_outcome(draft: Draft, sample: Sample) -> None:
    clicks, kinds = (
        _flags(sample, "click"),
        [column for column in _named(sample, "kind") if len(set(sample[column])) > 1],
    )
    if len(clicks) == 1:
        draft.set("events.outcome", {"column": clicks[0], "positive": [1]}, "the other rows are impressions")
    elif clicks or kinds:
        values = {name: [value for value, _ in Counter(sample[name]).most_common(8)] for name in clicks or kinds}
        held = "; ".join(f"`{name}` holds {', '.join(found):.200}" for name, found in values.items())
        draft.ask(
            "events.outcome",
            f"Not every row may be a click: {held}. Write {{column: NAME, positive: [VALUES]}} if the other rows were "
            "shown and not clicked, or replace the line with `where: [{column: NAME, one_of: [VALUES]}]` to drop them.",
        )
    elif ratings := [name for name in _named(sample, "rating") if _are(A_NUMBER, sample[name])]:
        question = f"Every row counts as a click. Should only those with a high `{ratings[0]}`?"
        draft.offer("events.outcome", {"column": ratings[0], "at_least": 4}, question)
    if random := _flags(sample, "random"):
        draft.set("events.random", random[0], "marks the rows that were shown at random")
    for name in _named(sample, "quantity")[:1]:
        if any(cell.startswith("-") for cell in sample[name]):
            question = f"Some rows have a negative `{name}`. Are they returns, which should not count?"
            draft.offer("events.where", [{"column": name, "above": 0}], question)


def _are_dates(times: Sequence[str]) -> bool:
    """Whether none has a time of day, though it may be written as midnight or as an epoch."""
    present = set(filter(None, times))
    if _are(AN_EPOCH, times):
        seconds = {int(time[: 9 if time[0] > "4" else 10]) for time in present}  # in whatever unit
        return len({second % 86_400 for second in seconds}) <= min(2, len(seconds) - 1)  # summer time makes two
    return bool(present) and not any(map(A_TIME_OF_DAY.search, present))


def _describe_places(draft: Draft, sample: Sample, has_dates_only: bool) -> None:
    orders, places = _named(sample, "order"), _named(sample, "position")
    if len(orders) == 1:
        draft.set("events.order", orders[0], "breaks ties in time")
    if len(places) == 1 and _flags(sample, "click"):
        draft.set("events.position", places[0], "where in the list it was shown")
    elif len(places) == 1 and not orders:
        question = f"Is `{places[0]}` the order of a user's clicks, and not a place in a list?"
        draft.offer("events.order", places[0], question)
    if has_dates_only and "events.order" not in draft.lines:
        question = (
            "The times are only dates, so each user's day counts as one basket, whose clicks have no order. "
            "Has the log a column that orders them, whose name can replace COLUMN?"
        )
        draft.offer("events.order", "COLUMN", question)


def describe_items(draft: Draft, files: Sequence[Path]) -> None:
    sample = _sample(files)
    same = [name for name in sample if _words(name) == _words(str(draft.value("events.item")))]
    ids = same or _named(sample, "item") or [name for name in sample if _words(name) == "id"]
    _settle(draft, "items.id", ids, sample)
    dates = [name for name in sample if _are(A_TIME, sample[name]) and not _words(name).endswith("id")]
    kinds = {name: _feature(name, cells) for name, cells in sample.items() if name not in (*ids, *dates)}
    features = list(filter(None, kinds.values()))[:MOST_FEATURES_PICKED]
    unused = [name for name, feature in kinds.items() if feature not in features]
    draft.set("items.features", features, f"not used: {', '.join(unused):.200}" if unused else "")
    for name in [column for column in _named(sample, "listed") if column in dates][:1]:
        question = f"Only items in the log are offered. Should every listed one be, from its `{name}`?"
        draft.offer("items.available_from", name, question)


def _feature(name: str, cells: Sequence[str]) -> Any:
    """Nothing for a column that is the same for all items, or that no two share, as a title is."""
    values, words = set(cells), _words(name)
    is_list = words.endswith(("tag", "tags", "genres", "categories", "keywords", "attributes"))
    if len(values) > 50 and _are(A_NUMBER, cells) and not is_list and not words.endswith(("id", "code")):
        return {"name": name, "kind": "number"}
    for separator in LIST_SEPARATOR, "|", ";", ",":
        lists = [value.split(separator) for value in values]
        parts = {part.strip() for cell_parts in lists for part in cell_parts}
        if 1 < max(map(len, lists)) <= MOST_VALUES and (is_list or len(parts) < len(values) / 2):
            return name if separator == LIST_SEPARATOR else {"name": name, "split": separator}
    return name if 1 < len(values) <= max(20, 0.8 * len(cells)) and len(values) < len(cells) else None
