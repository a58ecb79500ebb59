"""Read a config's whole log, and write it as a benchmark's split. The config's home is not touched."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenhand.catalogues import take_catalogue
from evenhand.config import Config
from evenhand.engine import spark_of
from evenhand.errors import RunError, UsageError
from evenhand.feature_stats.popularity import daily_popularity
from evenhand.forgotten import ForgottenUsers
from evenhand.spark_jobs.catalogue import require_overlap
from evenhand.spark_jobs.holdout import PANEL_USERS
from evenhand.spark_jobs.leave_out import held_out_users, leave_last_out
from evenhand.spark_jobs.sequences import EVENTS_PER_SHARD, click_sequences, user_draw
from evenhand.spark_jobs.session import cached, read_parquet, write_parquet, write_sorted
from evenhand.spark_jobs.settings import EventColumns, Layout
from evenhand.spark_jobs.visits import visit_shards
from evenhand.tables import capped, write_mutual_information, write_pairs
from evenhand.training.settings import HALF_LIVES, BatchKind
from evenhand.training.split import Split, SplitFacts
from evenhand.whole_log import read_log, read_rows


def write_split(
    config: Config, folder: Path, test: Path | None, pool: Path | None, kinds: Collection[BatchKind]
) -> Split:
    """Leave-one-out, unless `test` lists the held-out pairs. One more click a user is held out for validation."""
    given = [file for file in (test, pool) if file]
    if missing := [file for file in given if not file.is_file()]:
        raise UsageError(f"{missing[0]} is not a file.")
    forgotten = ForgottenUsers.of(config.storage)
    config = config.model_copy(update={"home": str(folder.absolute() / "scratch")})
    forgotten.write(config.storage.forgotten)
    with cached(read_log(config, without=given)) as events:  # a test file may lie among the log's
        if pool:
            write_sorted(_pool(config, pool), folder / "pool", "item_id")
        facts = _write_catalogue(config, events, folder)
        known, tested = (events, _test_rows(config, test)) if test else leave_last_out(events)
        with capped(known, config.max_clicks_per_user) as kept, cached(kept):
            clicks = kept.where(F.col("positive") & F.col("user_id").isNotNull()).count()
            if not clicks:
                raise RunError("The log has no click by a known user. Check events.user and events.outcome.")
            shards = 1 + clicks // EVENTS_PER_SHARD
            write_sorted(held_out_users(tested, click_sequences(kept, shards)), folder / "test", "user_id")
            _write_training(config, kept, shards, folder, kinds)
    shutil.rmtree(config.storage.root)
    split = Split(folder)
    split.facts_file.write_text(facts.model_dump_json(), encoding="utf-8")
    return split


def _layout(config: Config, user: Sequence[str], item: str, with_outcome: bool = False) -> Layout:
    outcome = config.events.outcome if with_outcome else None
    return Layout.of(
        "events", EventColumns(user=tuple(user), item=item, outcome=outcome, missing=config.events.missing)
    )


def _test_rows(config: Config, file: Path) -> DataFrame:
    """Where the file has the log's outcome column, only its clicks are targets."""
    names = (config.events.user, config.events.item), (("user_id",), "item_id")
    layouts = [_layout(config, user, item, with_outcome) for user, item in names for with_outcome in (True, False)]
    return read_rows(config, [file], list(dict.fromkeys(layouts))).where(F.col("user_id").isNotNull())


def _pool(config: Config, file: Path) -> DataFrame:
    names = dict.fromkeys([config.events.item, *([config.items.id] if config.items else []), "item_id"])
    items = read_rows(config, [file], [_layout(config, [name], name) for name in names]).select("item_id").distinct()
    if items.isEmpty():
        raise UsageError(f"{file} lists no item.")
    return items


def _write_catalogue(config: Config, events: DataFrame, folder: Path) -> SplitFacts:
    catalogue = take_catalogue(config, config.items) if config.items else None
    if catalogue:
        items = read_parquet(spark_of(config), [config.storage.path(catalogue.folder)])
        require_overlap(items, events)
        write_sorted(items, folder / "items", "item_id")
    write_mutual_information(config, catalogue, folder / "mutual-information")
    return SplitFacts(
        has_times=config.events.time is not None,
        fields=catalogue.fields if catalogue else [],
        has_start_dates=bool(catalogue and catalogue.has_start_dates),
    )


def _write_training(config: Config, known: DataFrame, shards: int, folder: Path, kinds: Collection[BatchKind]) -> None:
    training, held = leave_last_out(known)
    with cached(training):
        write_parquet(click_sequences(training, shards), folder / "sequences")
        write_sorted(daily_popularity(training, HALF_LIVES, config.timezone), folder / "daily", "day", "item_id")
        if "visits" in kinds:
            sequences = read_parquet(spark_of(config), [folder / "sequences"])
            write_parquet(visit_shards(training, sequences, config.max_clicks_per_user, shards), folder / "visits")
        if "pairs" in kinds:
            write_pairs(config, training, folder / "sequences", folder / "pairs")
    users = held_out_users(held, read_parquet(spark_of(config), [folder / "sequences"])).where(F.size("targets") > 0)
    write_sorted(users.orderBy(user_draw(), "user_id").limit(PANEL_USERS), folder / "validation", "user_id")
