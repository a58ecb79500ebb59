"""Read the config's catalogue into an immutable table, once for each content."""

import logging
import shutil

from evenhand.config import Config, Items
from evenhand.deliveries import file_digest
from evenhand.engine import spark_of
from evenhand.errors import UsageError
from evenhand.pin import StoredCatalogue
from evenhand.sources import source_files, source_name
from evenhand.spark_jobs import conversion
from evenhand.spark_jobs.catalogue import write_catalogue
from evenhand.spark_jobs.session import read_parquet
from evenhand.store import discarding, fingerprint

log = logging.getLogger(__name__)

LOGIC = 1  # raise it when the same files would give another table


def catalogue_rules(config: Config, items: Items) -> str:
    spelling = config.events.missing, config.events.time_format, config.timezone
    return fingerprint(LOGIC, items.model_dump(exclude={"path"}), spelling)


def take_catalogue(config: Config, items: Items) -> StoredCatalogue:
    home = config.storage
    files = {file_digest(file): file for file in source_files(config, items.path)}
    if not files:
        raise UsageError(f"No file with content is at {config.resolve(items.path)} (items.path).")
    rules = catalogue_rules(config, items)
    digest = fingerprint(rules, sorted(files))
    if stored := StoredCatalogue.read(home.catalogue(digest)):
        return stored
    log.info("reading the catalogue")
    folder = home.new_folder("catalogues")
    text = home.path(folder) / "text"
    with discarding(home.path(folder)):
        text.mkdir(parents=True)
        spark = spark_of(config)
        conversion.convert_all(
            spark,
            [conversion.Conversion(file, text / f"{key}.parquet", key, items.columns()) for key, file in files.items()],
        )
        names = {key: source_name(config, file) for key, file in files.items()}
        rows = read_parquet(spark, [text], conversion.SCHEMA)
        write_catalogue(rows, items, config.events, config.timezone, names, home.path(f"{folder}/items"))
        shutil.rmtree(text)
    stored = StoredCatalogue(
        digest=digest,
        rules=rules,
        folder=f"{folder}/items",
        fields=[feature.name for feature in items.features],
        has_start_dates=items.available_from is not None,
    )
    stored.write(home.catalogue(digest), home.path(folder))
    return stored
