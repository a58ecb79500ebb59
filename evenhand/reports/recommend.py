"""`evenhand recommend`: one list beside the history that it answers, to check by eye."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import zip_longest

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from tabulate import tabulate

from evenhand.config.log import Log
from evenhand.config.settings import Config
from evenhand.errors import UsageError
from evenhand.ingest.sources import source_files
from evenhand.reports.lookup import chosen_version
from evenhand.spark_jobs.reading.formats import LIST_SEPARATOR, read_columns
from evenhand.spark_jobs.settings import as_id, column_key
from evenhand.training.data.queries import Request
from evenhand.training.scorers.retriever import Reason
from evenhand.training.settings.members import CLICK_TOWERS, TOWERS
from evenhand.training.settings.presets import CO_VISITS, POPULAR, REPEATS

WHY = {
    TOWERS: "suits the history",
    CLICK_TOWERS: "suits the history",
    CO_VISITS: "often clicked with the history",
    REPEATS: "clicked before",
    POPULAR: "popular",
}
TITLES = ("title", "name", "headline")
FEATURES_SHOWN, LONGEST_LABEL = 3, 50


def recommend(
    config: Config, user: str | None, history: Sequence[str], k: int, day: date | None, model: str | None
) -> str:
    user, history = user and as_id(user), list(map(as_id, history))
    times = None
    with chosen_version(config, day, model) as chosen:
        number, version, retriever = chosen.number, chosen.version, chosen.load(with_blocklist=not model)
        if user:
            shards = chosen.sequences
            found = pq.read_table(
                shards, columns=["items", "times"], filters=pc.field("user_id") == user, partitioning=None
            )
            history = pc.list_flatten(found["items"]).to_pylist()
            times = pa.array([pc.list_flatten(found["times"]).to_pylist()], pa.list_(pa.int64()))
    known = pc.is_in(pa.array(history, pa.string()), retriever.model.vocabulary.ids).to_pylist()
    request = Request(pa.array([history], pa.list_(pa.string())), pa.array([user], pa.string()), times)
    answer, reasons = retriever.recommend(request, k), retriever.reasons(request, k)
    items, labels = answer["items"][0].as_py(), _labels(config.log)
    latest = [
        f"{item} {labels.get(item, '')}" + " (unknown to the model)" * (not is_known)
        for item, is_known in zip(history[::-1][:k], known[::-1], strict=False)
    ]
    ranked = [
        (rank, f"{item} {labels.get(item, '')}", f"{score:.3f}", _why(reasons[item], labels))
        for rank, (item, score) in enumerate(zip(items, answer["scores"][0].as_py(), strict=True), start=1)
    ]
    rows = [(seen, *(entry or ())) for seen, entry in zip_longest(latest, ranked)]
    header = f"Version {number} ({version.recipe}, from {version.day}), for {len(history)} click(s)."
    fallback = " It knows none of this user's, so this is the list for everyone else." * (not any(known))
    table = tabulate(rows, ["history, latest first", "rank", "recommended", "score", "why"], disable_numparse=True)
    return f"{header}{fallback}\n\n{table}"


def _why(reason: Reason, labels: Mapping[str, str]) -> str:
    if reason.source is None:
        return WHY[reason.member]
    return f"often clicked with {reason.source} {labels.get(reason.source, '')}".strip()


def _labels(log: Log) -> dict[str, str]:
    """Each item's title, if the catalogue has such a column, and its first features."""
    if log.items is None:
        return {}
    shown, labels = [*TITLES, *(feature.name for feature in log.items.features[:FEATURES_SHOWN])], {}
    for file in source_files(log, log.items.path):
        columns = {column_key(name): cells for name, cells in read_columns(file, [log.items.id, *shown]).items()}
        if column_key(log.items.id) not in columns:
            raise UsageError(f"{file} has no column `{log.items.id}` (items.id).")
        others = [columns[key] for key in dict.fromkeys(map(column_key, shown)) if key in columns]
        for item, *cells in zip(columns[column_key(log.items.id)], *others, strict=True):
            label = ", ".join(filter(None, cells)).replace(LIST_SEPARATOR, "|")[:LONGEST_LABEL]
            labels[as_id(item or "")] = "".join(letter if letter.isprintable() else " " for letter in label)
    return labels
