"""Read the config's catalogue into an immutable table, once for each content."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path

from pyspark.sql import SparkSession

from evenhand.config.log import Items, Log
from evenhand.errors import UsageError
from evenhand.ingest.deliveries import file_digest
from evenhand.ingest.snapshot import StoredCatalogue
from evenhand.ingest.sources import source_files, source_name
from evenhand.spark_jobs.reading import conversion
from evenhand.spark_jobs.reading.catalogue import write_catalogue
from evenhand.spark_jobs.session import read_parquet, session
from evenhand.spark_jobs.settings import SparkSettings
from evenhand.storage.files import discarding
from evenhand.storage.fingerprints import fingerprint
from evenhand.storage.layout import Home

logger = logging.getLogger(__name__)

LOGIC = 1  # raise it when the same files would give another table


def catalogue_rules(log: Log, items: Items) -> str:
    spelling = log.events.missing, log.events.time_format, log.timezone
    return fingerprint(LOGIC, items.model_dump(exclude={"path"}), spelling)


def ingest_catalogue(log: Log, items: Items, home: Home, spark: SparkSettings) -> StoredCatalogue:
    """The stored table of the files' present content, which is made if it is not there."""
    files, rules = catalogue_files(log, items), catalogue_rules(log, items)
    digest = fingerprint(rules, sorted(files))
    if stored := StoredCatalogue.read(home.catalogue(digest)):
        return stored
    folder = home.new_folder("catalogues")
    with discarding(home.path(folder)):
        convert_catalogue(log, items, files, session(spark), home.path(f"{folder}/items"))
    stored = StoredCatalogue(
        digest=digest,
        rules=rules,
        folder=f"{folder}/items",
        fields=[feature.name for feature in items.features],
        has_start_dates=items.available_from is not None,
    )
    stored.write(home.catalogue(digest), home.path(folder))
    return stored


def catalogue_files(log: Log, items: Items) -> dict[str, Path]:
    """By the digest of their content."""
    if files := {file_digest(file): file for file in source_files(log, items.path)}:
        return files
    raise UsageError(f"No file with content is at {log.resolve(items.path)} (items.path).")


def convert_catalogue(log: Log, items: Items, files: Mapping[str, Path], spark: SparkSession, table: Path) -> None:
    """Write the files as a table with a row for each item."""
    logger.info("reading the catalogue")
    text = table.with_name(f"{table.name}-text")
    text.mkdir(parents=True)
    tasks = [conversion.Conversion(file, text / f"{key}.parquet", key, items.columns()) for key, file in files.items()]
    conversion.convert_all(spark, tasks)
    names = {key: source_name(log, file) for key, file in files.items()}
    write_catalogue(read_parquet(spark, [text], conversion.SCHEMA), items, log.events, log.timezone, names, table)
    shutil.rmtree(text)
