"""The users who must stay out of a home. It holds salted hashes, and none of their ids."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from pathlib import Path
from secrets import token_hex

import pyarrow.parquet as pq
from pydantic import Field

from evenhand.config.log import Log
from evenhand.ingest.ledger import Delivery
from evenhand.spark_jobs.reading.forgetting import UserFilter, hashed
from evenhand.spark_jobs.settings import column_key
from evenhand.storage.files import replacing
from evenhand.storage.layout import Home, parquet_files
from evenhand.storage.manifests import Manifest


class ForgottenUsers(Manifest):
    salt: str = Field(default_factory=token_hex)
    hashes: list[str] = []
    lengths: list[int] = []  # that occur among the ids
    last_day: date | None = None  # of the runs that may have trained on any of them
    is_erased: bool = True  # false from when users are added until nothing stored holds them

    @classmethod
    def of(cls, home: Home) -> "ForgottenUsers":
        return cls.read(home.forgotten) or cls()

    def with_users(self, users: Collection[str]) -> "ForgottenUsers":
        hashes = sorted({*self.hashes, *(hashed(self.salt, user) for user in users)})
        lengths = sorted({*self.lengths, *map(len, users)})
        return self.model_copy(update={"hashes": hashes, "lengths": lengths, "is_erased": False})

    def filter(self, log: Log) -> UserFilter | None:
        columns = [column for section in log.tables for column in log.layout(section).user_columns()]
        cells = tuple(dict.fromkeys((column_key(name), prefix) for name, prefix in columns))
        return UserFilter(self.salt, frozenset(self.hashes), cells, tuple(self.lengths)) if self.hashes else None


def take_out(users: UserFilter, file: Path) -> bool:
    """Replace a stored Parquet file by one without the users. Returns whether it held any."""
    if not users.changes(file):
        return False
    with replacing(file) as draft:
        users.copy(file, draft)
        file.with_name(f".{file.name}.crc").unlink(missing_ok=True)  # Spark's checksum of the old content
    return True


def withhold_unreadable(users: UserFilter, log: Log, home: Home, delivery: Delivery) -> None:
    """Take the text from a delivery's unreadable rows that name one of the users, in whichever column."""
    counts = delivery.derivation
    if not counts:
        return
    counts.withhold(users)
    files = parquet_files(home.path(counts.unreadable_folder)) if counts.unreadable_folder else []
    lines = {line for file in files for line in pq.ParquetFile(file).read(["line"])["line"].to_pylist() if line}
    if named := frozenset(filter(users.is_named_in, lines)):
        if delivery.file and delivery.section in log.tables:
            used = tuple(map(column_key, log.layout(delivery.section).rules.columns().values()))
            take_out(replace(users, unreadable_rows=named, row_cells=used), home.path(delivery.file))
        for file in files:  # last, since they are what tells the rows
            take_out(users, file)
