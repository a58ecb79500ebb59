"""The MLflow tracking store and model registry, as one home uses them."""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import mlflow
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param
from mlflow.entities.model_registry import ModelVersion
from mlflow.pyfunc import PyFuncModel

from evenhand.config import Config
from evenhand.errors import RunError, UsageError
from evenhand.facts import Version
from evenhand.home import Home
from evenhand.store import home_id, locked, replacing

log = logging.getLogger(__name__)

ALIAS = "champion"
HOME_TAG, FINGERPRINT_TAG = "evenhand_home", "evenhand_fingerprint"


@dataclass(frozen=True)
class Entry:
    """All that is recorded beside a version."""

    name: str
    description: str
    tags: Mapping[str, str]
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    curves: Mapping[str, Sequence[tuple[int, float]]]


@contextmanager
def open_registry(config: Config) -> Iterator["Registry"]:
    """MLFLOW_TRACKING_URI if it is set, else a database in `home`. MLflow's errors become RunErrors."""
    try:
        yield Registry(config, os.environ.get("MLFLOW_TRACKING_URI") or _local_database(config.storage))
    except MlflowException as error:
        raise RunError(f"MLflow failed: {error.message}") from error


def registry_exists(config: Config) -> bool:
    return bool(os.environ.get("MLFLOW_TRACKING_URI")) or config.storage.mlflow_database.exists()


def _local_database(home: Home) -> str:
    with locked(home, "mlflow"):
        if not home.mlflow_database.exists():
            log.info("creating the MLflow database")
            # MLflow cannot open a database whose first migration was interrupted.
            with replacing(home.mlflow_database) as draft:
                _create_database(draft, home.mlflow_artifacts)
    return _sqlite_uri(home.mlflow_database)


def _create_database(file: Path, artifacts: Path) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(_sqlite_uri(file), artifacts.as_uri()).engine.dispose()


def _sqlite_uri(file: Path) -> str:
    return f"sqlite:///{quote(str(file))}"


class Registry:
    def __init__(self, config: Config, uri: str) -> None:
        self._name, self._home, self._uri = config.name, config.storage, uri
        self._client = MlflowClient(uri, uri)

    def claim(self) -> int:
        """Create the registered model if need be. Returns its time of creation, which tells registries apart."""
        owner = home_id(self._home)
        with locked(self._home, "mlflow"):
            model = self._model() or self._client.create_registered_model(self._name, {HOME_TAG: owner})
            if HOME_TAG not in model.tags:
                self._client.set_registered_model_tag(self._name, HOME_TAG, owner)
        return int(model.creation_timestamp)

    def _model(self) -> Any:
        try:
            model = self._client.get_registered_model(self._name)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise
        is_free = HOME_TAG not in model.tags and not model.latest_versions
        if not is_free and model.tags.get(HOME_TAG) != home_id(self._home):
            raise UsageError(
                f"The registered model `{self._name}` was not made from the home {self._home.root}. "
                "Choose another `name`, or point `home` at the folder that it belongs to."
            )
        return model

    def champion(self) -> tuple[int, Version] | None:
        """The number of the version that holds the alias, whoever moved it there, and what it was made from."""
        model = self._model()
        if model is None or ALIAS not in model.aliases:
            return None
        found = self._client.get_model_version(self._name, model.aliases[ALIAS])
        version = Version.read(self._home.version(found.tags.get(FINGERPRINT_TAG, "")))
        if version is None:
            raise RunError(
                f"The `{ALIAS}` alias of `{self._name}` is on version {found.version}, which evenhand did not "
                "register from this home. Move it to one that it did."
            )
        return int(found.version), version

    def make_champion(self, number: int) -> None:
        self._client.set_registered_model_alias(self._name, ALIAS, str(number))

    def find(self, fingerprint: str) -> int | None:
        # The query holds only hexadecimal text; the user's name is compared here.
        found: Sequence[ModelVersion] = self._client.search_model_versions(self._made_from(fingerprint))
        return next((int(version.version) for version in found if version.name == self._name), None)

    def _made_from(self, fingerprint: str) -> str:
        return f"tags.{FINGERPRINT_TAG} = '{fingerprint}' AND tags.{HOME_TAG} = '{home_id(self._home)}'"

    def register(self, fingerprint: str, package: Path, entry: Entry) -> int:
        """Log a run with the packaged model, then register it. The version comes last, so it is never partial."""
        experiment = self._experiment()
        for interrupted in self._client.search_runs([experiment], self._made_from(fingerprint)):
            self._client.delete_run(interrupted.info.run_id)
        tags = {**entry.tags, FINGERPRINT_TAG: fingerprint, HOME_TAG: home_id(self._home)}
        run = self._client.create_run(experiment, tags=tags, run_name=entry.name).info
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, 0) for name, value in entry.metrics.items()]
        metrics += [Metric(name, loss, now, step) for name, curve in entry.curves.items() for step, loss in curve]
        self._client.log_batch(run.run_id, metrics, [Param(key, str(value)) for key, value in entry.params.items()])
        self._client.log_artifacts(run.run_id, str(package), "model")
        self._client.set_terminated(run.run_id)
        source = f"{run.artifact_uri}/model"
        return int(
            self._client.create_model_version(
                self._name, source, run.run_id, tags, description=entry.description
            ).version
        )

    def attach(self, number: int, file: Path) -> None:
        """Add a file to the artifacts of a version's run."""
        self._client.log_artifact(str(self._client.get_model_version(self._name, str(number)).run_id), str(file))

    def _experiment(self) -> str:
        with locked(self._home, "mlflow"):
            if experiment := self._client.get_experiment_by_name(self._name):
                return str(experiment.experiment_id)
            # A server keeps artifacts where it was told to. A bare database would use the current folder.
            is_database = self._uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))
            return self._client.create_experiment(
                self._name, self._home.mlflow_artifacts.as_uri() if is_database else None
            )

    def load(self, number: int) -> PyFuncModel:
        source = self._client.get_model_version_download_uri(self._name, str(number))
        with TemporaryDirectory() as scratch:
            folder = mlflow.artifacts.download_artifacts(source, dst_path=scratch, tracking_uri=self._uri)
            model: PyFuncModel = mlflow.pyfunc.load_model(folder, suppress_warnings=True)
        return model
