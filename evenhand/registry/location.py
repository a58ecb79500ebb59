"""Where a home's MLflow is. MLflow itself is imported only to open the local database."""

import logging
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlsplit

from evenhand.storage.files import replacing, stamp
from evenhand.storage.layout import Home
from evenhand.storage.locks import locked
from evenhand.storage.manifests import Manifest

log = logging.getLogger(__name__)

ALIAS = "champion"
HOME_TAG, FINGERPRINT_TAG = "evenhand_home", "evenhand_fingerprint"
UI_PORT = 5000
# The columns in which MLflow keeps absolute paths.
PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def given_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def registry_exists(home: Home) -> bool:
    return bool(given_uri()) or home.mlflow_database.exists() or home.journal.exists()


def tracking_uri(home: Home) -> str:
    """MLFLOW_TRACKING_URI if it is set, else a database in `home`, which is created if need be."""
    if uri := given_uri():
        return uri
    with locked(home, "mlflow"):
        if not home.mlflow_database.exists():
            log.info("creating the MLflow database")
            # MLflow cannot open a database whose first migration was interrupted.
            with replacing(home.mlflow_database) as draft:
                _create_database(draft, home.mlflow_artifacts)
        if not home.is_read_only:
            _follow_home(home)
    return _sqlite_uri(home.mlflow_database)


def browser_url(mlflow_url: str | None) -> str:
    """Of MLflow's UI, without any password that the tracking URI holds."""
    server = urlsplit(mlflow_url or given_uri() or "")
    if not server.scheme.startswith("http"):
        return f"http://127.0.0.1:{UI_PORT}"
    return server._replace(netloc=server.netloc.rpartition("@")[2]).geturl().rstrip("/")


def _create_database(file: Path, artifacts: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(_sqlite_uri(file), artifacts.as_uri()).engine.dispose()


def in_this_home(artifact_uri: str, home: Home) -> str:
    """A read-only home may be mounted somewhere else than where its database says."""
    if given_uri() or not home.is_read_only:
        return artifact_uri
    return artifact_uri.replace(_recorded_artifacts(home), home.mlflow_artifacts.as_uri(), 1)


def _recorded_artifacts(home: Home) -> str:
    from mlflow import MlflowClient

    default = MlflowClient(_sqlite_uri(home.mlflow_database)).get_experiment("0")
    return str(default.artifact_location).removesuffix("/0")


def _follow_home(home: Home) -> None:
    """After a home is moved or copied, point MLflow at its own artifacts. A copy would else delete the original's."""
    old, new = _recorded_artifacts(home), home.mlflow_artifacts.as_uri()
    if old == new:
        return
    # MLflow's API cannot change where an existing run or version keeps its files.
    with closing(sqlite3.connect(home.mlflow_database, timeout=60)) as database, database:
        for table, column in PATHS:
            database.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE instr({column}, :old) = 1",
                {"old": old, "new": new},
            )


class AliasReading(Manifest):
    """What MLflow last said of the alias. Importing MLflow takes seconds, which `status` can then save."""

    name: str
    database: str  # the stamp of the home's own database, from before it was asked
    number: int | None
    fingerprint: str | None

    def still_holds(self, name: str, home: Home) -> bool:
        return bool(self.database) and (self.name, self.database) == (name, database_stamp(home))


def database_stamp(home: Home) -> str:
    """Changes with anything in the registry. Empty if that cannot be told, as on a server."""
    files = [] if given_uri() else sorted(home.root.glob(f"{home.mlflow_database.name}*"))
    return stamp(files[0]) if files == [home.mlflow_database] else ""


def _sqlite_uri(file: Path) -> str:
    return f"sqlite:///{quote(str(file))}"
