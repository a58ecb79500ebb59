"""`evenhand forget`: the one thing that rewrites stored files. Each is replaced atomically, while no step runs."""

import logging
import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from safetensors.numpy import load, save

from evenhand.config.settings import Config
from evenhand.ingest.forgotten import ForgottenUsers, take_out, withhold_unreadable
from evenhand.ingest.intake import recount
from evenhand.ingest.ledger import WITHHELD, Ledger
from evenhand.operations.garbage import Garbage
from evenhand.operations.unmatched import describe_unmatched, event_files, find_unmatched, ids_in
from evenhand.pipeline.run import Run
from evenhand.registry.champions import read_journal
from evenhand.registry.client import open_registry
from evenhand.registry.location import registry_exists
from evenhand.spark_jobs.reading.forgetting import UserFilter
from evenhand.storage.files import replacing
from evenhand.storage.layout import Home, parquet_files
from evenhand.storage.locks import exclusive_lock
from evenhand.storage.manifests import home_id
from evenhand.training.served_files import RETRIEVER_IN_MODEL, USER_VECTORS, USERS, WEIGHTS

log = logging.getLogger(__name__)


def forget(config: Config, users: Collection[str]) -> str:
    home = config.storage
    home_id(home)
    with exclusive_lock(home):
        read_journal(config.name, config.storage)  # refuses the wrong registry, before anything is changed
        unmatched = find_unmatched(users, (ids_in(file, "user_id") for file in event_files(home)))
        forgotten = ForgottenUsers.of(home).with_users(users)
        if len(unmatched) < len(users):
            forgotten.last_day = max(home.run_days(), default=None)
        forgotten.write(home.forgotten)
        wanted = forgotten.filter(config.log)
        assert wanted
        Garbage.of(config).remove()  # it may hold half-written files, which cannot be read
        for folder in home.all_checkpoints():
            shutil.rmtree(folder)
        days = _from_manifests(config, wanted)
        files = [file for folder in home.folders() for file in folder.rglob("*.parquet")]
        log.info("looking through %d files", len(files))
        changed = sum(_from_file(file, wanted) for file in files)
        _from_registry(config.name, home, wanted)
        recount(config)
        forgotten.model_copy(update={"is_erased": True}).write(home.forgotten)
    stale = " The runs that used those days now show as stale." * bool(days)
    found = f"Forgot {len(users) - len(unmatched):,} user(s), who had events on {days} day(s)"
    return (
        f"{found}, and changed {changed} file(s).{stale} All {len(users):,} id(s) stay out of what is read from now "
        f"on. {describe_unmatched(unmatched, 'in the stored events')}"
    ).strip()


def _from_manifests(config: Config, users: UserFilter) -> int:
    """Returns the number of days that are about to lose events."""
    home = config.storage
    ledger = Ledger.of(home)
    touched = {
        day
        for day, partition in ledger.days.items()
        if any(map(users.changes, parquet_files(home.path(partition.folder))))
    }
    ledger.recount = sorted({*ledger.recount, *touched})
    for delivery in ledger.deliveries.values():
        withhold_unreadable(users, config.log, home, delivery)
    ledger.write(home.ledger)
    for run in (Run(config, day) for day in home.run_days()):
        for failure in run.failures():
            if users.is_named_in(failure.message):
                failure.model_copy(update={"message": WITHHELD}).write(home.failure(run.day, failure.task))
    return len(ledger.recount)


def _from_file(file: Path, users: UserFilter) -> bool:
    if file.name == USERS and file.with_name(WEIGHTS).exists() and users.changes(file):
        _from_model(file.parent, users)
        return True
    return take_out(users, file)


def _from_model(folder: Path, users: UserFilter) -> None:
    """Of a model with a vector for each user. The rows stay, so that the others keep their places."""
    ids = pq.read_table(folder / USERS)["user_id"].combine_chunks()
    is_gone, tensors = users.among(ids), load((folder / WEIGHTS).read_bytes())
    tensors[USER_VECTORS] = tensors[USER_VECTORS] * ~is_gone.to_numpy(zero_copy_only=False)[:, None]
    with replacing(folder / WEIGHTS) as draft:
        draft.write_bytes(save(tensors))
    with replacing(folder / USERS) as draft:
        pq.write_table(pa.table({"user_id": pc.if_else(is_gone, uuid4().hex, ids)}), draft)


def _from_registry(model: str, home: Home, users: UserFilter) -> None:
    if not registry_exists(home):
        return
    path = f"model/{RETRIEVER_IN_MODEL}"
    with open_registry(model, home) as registry:
        for artifacts in registry.artifacts_where("params.`encoder.kind` = 'user-id'"):
            if not {USERS, WEIGHTS} <= {Path(artifact.path).name for artifact in artifacts.list_artifacts(path)}:
                artifacts.delete_artifacts("model")  # what an interrupted registration left, if anything
                continue
            with TemporaryDirectory() as scratch:
                folder = Path(artifacts.download_artifacts(path, scratch))
                if _from_file(folder / USERS, users):
                    for name in WEIGHTS, USERS:
                        artifacts.log_artifact(str(folder / name), path)
