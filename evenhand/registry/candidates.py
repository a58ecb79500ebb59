"""A registered version's list for every user of its window."""

import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evenhand.errors import RunError
from evenhand.registry.client import Registry
from evenhand.registry.versions import FALLBACK_LIST, USERS_LISTS, StoredCandidates, Version
from evenhand.storage.files import discarding
from evenhand.storage.layout import parquet_files
from evenhand.storage.locks import locked

log = logging.getLogger(__name__)

USERS_PER_BATCH = 50_000


def candidates_of(registry: Registry, number: int, version: Version) -> Path:
    """The folder of the version's lists, which are made on first use."""
    home = registry.home
    manifest = home.candidates(version.fingerprint)
    with locked(home, f"candidates-{version.fingerprint}"):
        stored = StoredCandidates.read(manifest)
        if stored is None:
            stored = StoredCandidates(folder=home.new_folder("candidates", version.day))
            with discarding(home.path(stored.folder)):
                write_candidates(registry, number, version, home.path(stored.folder))
            stored.write(manifest, home.path(stored.folder))
    return home.path(stored.folder)


def write_candidates(registry: Registry, number: int, version: Version, folder: Path) -> None:
    from evenhand.training.data.queries import Request  # which loads torch, as stored lists must not

    retriever = registry.load(number)
    folder.mkdir(parents=True)
    fallback = retriever.recommend(Request(pa.array([[]], pa.list_(pa.string()))))
    if not len(fallback["items"][0]):
        raise RunError(f"Version {number} has no item to offer, so it cannot be published. Is every item blocked?")
    pq.write_table(fallback, folder / FALLBACK_LIST)
    shards = [pq.ParquetFile(shard) for shard in parquet_files(registry.home.path(version.sequences))]
    done, total = 0, sum(shard.metadata.num_rows for shard in shards)
    with pq.ParquetWriter(folder / USERS_LISTS, fallback.schema.insert(0, pa.field("user_id", pa.string()))) as writer:
        for shard in shards:
            for users in shard.iter_batches(USERS_PER_BATCH, columns=["user_id", "items", "times"]):
                lists = retriever.recommend(Request.of(users))
                writer.write_table(lists.add_column(0, "user_id", users["user_id"]))
                done += len(users)
                log.info("version %d: candidates for %d of %d users", number, done, total)
