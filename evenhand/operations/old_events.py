"""Remove the events before a day, from the day partitions and from the deliveries that they came in."""

from datetime import date

from pyspark.sql import functions as F

from evenhand.config.log import Log
from evenhand.ingest.ledger import Ledger
from evenhand.spark_jobs.reading import conversion
from evenhand.spark_jobs.reading.events import day_of_row
from evenhand.spark_jobs.session import read_parquet, session, write_parquet
from evenhand.spark_jobs.settings import SparkSettings
from evenhand.storage.layout import Home


def expire_events(log: Log, home: Home, spark: SparkSettings, before: date) -> None:
    """The ledger still knows each delivery, so an old file that stays in the log folder is not read again."""
    stored = Ledger.of(home)
    ledger = stored.model_copy(deep=True)
    ledger.expired_before = before = max(before, ledger.expired_before or before)
    ledger.days = {day: partition for day, partition in ledger.days.items() if day >= before}
    folder = home.new_folder("deliveries")
    for digest, delivery in ledger.deliveries.items():
        found = delivery.derivation
        if not delivery.file or not found or min(found.rows, default=before) >= before:
            continue
        total = sum(found.rows.values())
        found.rows = {day: rows for day, rows in found.rows.items() if day >= before}
        # An unreadable row may have no time to go by, so its text goes with the first of its file's rows to expire.
        found.unreadable_folder = None
        for group in found.unreadable:
            group.example = ""
            if group.day is None:  # it is charged in proportion, and the days that stay keep their share
                group.rows *= sum(found.rows.values()) / total
        if found.rows and delivery.section in log.tables:
            rows = read_parquet(session(spark), [home.path(delivery.file)], conversion.SCHEMA)
            delivery.file = f"{folder}/{digest}"
            is_recent = day_of_row(log.tables[delivery.section], log.timezone) >= F.lit(before)
            write_parquet(rows.where(is_recent), home.path(delivery.file))
        else:
            delivery.file = None
    if ledger != stored:
        ledger.write(home.ledger, home.path(folder))
