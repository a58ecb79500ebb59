"""Read a config's whole log, and write it as a benchmark's split. The config's home is not touched."""

import shutil
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenhand.benchmark.split import Split, SplitFacts
from evenhand.config.log import Events
from evenhand.config.settings import Config
from evenhand.days import start_of
from evenhand.errors import RunError, UsageError
from evenhand.feature_stats.co_visits import co_visits
from evenhand.feature_stats.popularity import daily_popularity
from evenhand.ingest.catalogues import catalogue_files, convert_catalogue
from evenhand.ingest.forgotten import ForgottenUsers
from evenhand.ingest.whole_log import LogReader
from evenhand.pipeline.tables import capped, holdout_sampler, write_mutual_information, write_pairs
from evenhand.spark_jobs.deriving.holdout import PANEL_USERS
from evenhand.spark_jobs.deriving.leave_out import held_out_users, leave_last_out
from evenhand.spark_jobs.deriving.sequences import EVENTS_PER_SHARD, click_sequences, user_draw
from evenhand.spark_jobs.deriving.visits import visit_shards
from evenhand.spark_jobs.reading.catalogue import require_overlap
from evenhand.spark_jobs.reading.events import day_facts
from evenhand.spark_jobs.session import cached, read_parquet, session, write_parquet, write_sorted
from evenhand.spark_jobs.settings import EventColumns, Layout
from evenhand.training.settings.auto import DataProfile, resolve_auto
from evenhand.training.settings.correction import HALF_LIVES
from evenhand.training.settings.evidence import WEIGHT_FLOORS
from evenhand.training.settings.recipe import BatchKind, RecipeSettings


def write_split(
    config: Config, folder: Path, test: Path | None, pool: Path | None, models: Collection[RecipeSettings]
) -> Split:
    """Leave-one-out, unless `test` lists the held-out pairs. One more click a user is held out for validation.

    The split has the tables that the `models` train from.
    """
    given = [file for file in (test, pool) if file]
    if missing := [file for file in given if not file.is_file()]:
        raise UsageError(f"{missing[0]} is not a file.")
    log, scratch, limit = config.log, folder / "scratch", config.checks.max_unreadable_share
    forgotten = ForgottenUsers.of(config.storage).filter(log)
    reader = LogReader(log, session(config.execution.spark), scratch, limit, config.exclude_days, forgotten)
    with cached(reader.events(without=given)) as events:  # a test file may lie among the log's
        if pool:
            write_sorted(_pool(reader, pool), folder / "pool", "item_id")
        fields = _write_catalogue(reader, events, folder)
        known, tested = (events, _test_rows(reader, test)) if test else leave_last_out(events)
        with capped(known, config.max_clicks_per_user) as kept, cached(kept):
            clicks = kept.where(F.col("positive") & F.col("user_id").isNotNull()).count()
            if not clicks:
                raise RunError("The log has no click by a known user. Check events.user and events.outcome.")
            shards = 1 + clicks // EVENTS_PER_SHARD
            tested_users = held_out_users(tested, click_sequences(kept, shards), WEIGHT_FLOORS)
            write_sorted(tested_users, folder / "test", "user_id")
            profile = _profile(config, kept, shards, bool(fields))
            _write_training(config, kept, shards, folder, {resolve_auto(model, profile).batch_kind for model in models})
    if any(model.needs_co_visits or model.strength == "auto" for model in models):  # the baselines bound a strength
        write_parquet(co_visits(read_parquet(reader.spark, [folder / "sequences"]), clicks), folder / "co-visits")
    shutil.rmtree(scratch)
    facts = SplitFacts(
        timezone=log.timezone,
        has_times=log.events.time is not None,
        has_baskets=config.has_baskets,
        fields=fields,
        has_start_dates=bool(log.items and log.items.available_from),
        profile=profile,
    )
    split = Split(folder)
    split.facts_file.write_text(facts.model_dump_json(), encoding="utf-8")
    return split


def _layout(events: Events, user: Sequence[str], item: str, with_outcome: bool = False) -> Layout:
    outcome = events.outcome if with_outcome else None
    return Layout.of("events", EventColumns(user=tuple(user), item=item, outcome=outcome, missing=events.missing))


def _test_rows(reader: LogReader, file: Path) -> DataFrame:
    """Where the file has the log's outcome column, only its clicks are targets."""
    events = reader.log.events
    names = (events.user, events.item), (("user_id",), "item_id")
    layouts = [_layout(events, user, item, with_outcome) for user, item in names for with_outcome in (True, False)]
    return reader.rows([file], list(dict.fromkeys(layouts))).where(F.col("user_id").isNotNull())


def _pool(reader: LogReader, file: Path) -> DataFrame:
    events, catalogue = reader.log.events, reader.log.items
    names = dict.fromkeys([events.item, *([catalogue.id] if catalogue else []), "item_id"])
    items = reader.rows([file], [_layout(events, [name], name) for name in names]).select("item_id").distinct()
    if items.isEmpty():
        raise UsageError(f"{file} lists no item.")
    return items


def _write_catalogue(reader: LogReader, events: DataFrame, folder: Path) -> list[str]:
    """Returns the names of the features."""
    log, spark, table = reader.log, reader.spark, reader.scratch / "catalogue"
    fields = [feature.name for feature in log.items.features] if log.items else []
    if log.items:
        convert_catalogue(log, log.items, catalogue_files(log, log.items), spark, table)
        require_overlap(items := read_parquet(spark, [table]), events)
        write_sorted(items, folder / "items", "item_id")
    write_mutual_information(spark, table, fields, folder / "mutual-information")
    return fields


def _profile(config: Config, known: DataFrame, shards: int, has_features: bool) -> DataProfile:
    """What a daily run on the last window of the known events would tell `auto`."""
    if not config.has_impressions:
        return DataProfile(has_features)
    facts = {row.day: row for row in day_facts(known).collect()}
    days = [day for day in sorted(facts) if (max(facts) - day).days < config.window_days]
    window, starts = known.where(F.col("day") >= days[0]), [start_of(day, config.timezone) for day in days]
    with (
        cached(click_sequences(window, shards)) as sequences,
        closing(holdout_sampler(window, sequences, starts, config.judge)) as sampler,
    ):
        holdout = sampler.choose(starts, config.evidence_ladder)
    has_unclicked = any(facts[day].events > facts[day].clicks for day in days[: starts.index(holdout.start)])
    return DataProfile(has_features, has_unclicked, holdout.evidence if holdout.is_sufficient else "none")


def _write_training(config: Config, known: DataFrame, shards: int, folder: Path, kinds: Collection[BatchKind]) -> None:
    (training, held), limit = leave_last_out(known), config.max_clicks_per_user
    with cached(training):
        write_parquet(click_sequences(training, shards), folder / "sequences")
        sequences = read_parquet(known.sparkSession, [folder / "sequences"])
        write_sorted(daily_popularity(training, HALF_LIVES, config.timezone), folder / "daily", "day", "item_id")
        if "visits" in kinds:
            write_parquet(visit_shards(training, sequences, limit, shards), folder / "visits")
        if "pairs" in kinds:
            write_pairs(training, config.events.outcome, limit, folder / "sequences", folder / "pairs")
        users = held_out_users(held, sequences, WEIGHT_FLOORS, training if "visits" in kinds else None)
        sample = users.where(F.size("targets") > 0).orderBy(user_draw(), "user_id").limit(PANEL_USERS)
        write_sorted(sample, folder / "validation", "user_id")
