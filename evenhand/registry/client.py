"""The MLflow tracking store and model registry, as one home uses them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import mlflow
import pandas as pd
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, ViewType
from mlflow.entities.model_registry import ModelVersion
from mlflow.pyfunc import PyFuncModel
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from evenhand.errors import RunError, UsageError
from evenhand.registry.journal import Journal
from evenhand.registry.location import ALIAS, FINGERPRINT_TAG, HOME_TAG, in_this_home, tracking_uri
from evenhand.registry.versions import Version
from evenhand.storage.layout import Home
from evenhand.storage.locks import locked
from evenhand.storage.manifests import home_id
from evenhand.training.served_files import RETRIEVER_IN_MODEL, write_blocked

if TYPE_CHECKING:
    from evenhand.training.scorers.retriever import Retriever

MOST_RUNS = 50_000  # that MLflow returns from one search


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
def open_registry(name: str, home: Home) -> Iterator["Registry"]:
    """MLflow's errors become RunErrors."""
    try:
        yield Registry(name, home, tracking_uri(home))
    except MlflowException as error:
        raise RunError(f"MLflow failed: {error.message}") from error


class Registry:
    def __init__(self, name: str, home: Home, uri: str) -> None:
        self.name, self.home, self._uri = name, home, uri
        self._client = MlflowClient(uri, uri)

    def claim(self) -> int:
        """Create the registered model if need be. Returns its time of creation, which tells registries apart."""
        owner = home_id(self.home)
        with locked(self.home, "mlflow"):
            model = self._model() or self._client.create_registered_model(self.name, {HOME_TAG: owner})
            if HOME_TAG not in model.tags:
                self._client.set_registered_model_tag(self.name, HOME_TAG, owner)
        return int(model.creation_timestamp)

    def _model(self) -> Any:
        try:
            model = self._client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            if Journal.of(self.home).moves:
                raise UsageError(
                    f"This home has had champions, and this MLflow has no model `{self.name}`. Set "
                    "MLFLOW_TRACKING_URI and `name` as they are for the daily run. To start afresh in this registry, "
                    f"move {self.home.journal} away."
                ) from error
            return None
        is_free = HOME_TAG not in model.tags and not model.latest_versions
        if not is_free and model.tags.get(HOME_TAG) != home_id(self.home):
            raise UsageError(
                f"The registered model `{self.name}` was not made from the home {self.home.root}. "
                "Choose another `name`, or point `home` at the folder that it belongs to."
            )
        return model

    def champion(self) -> tuple[int, Version] | None:
        """The number of the version that holds the alias, whoever moved it there, and what it was made from."""
        model = self._model()
        if model is None or ALIAS not in model.aliases:
            return None
        return int(model.aliases[ALIAS]), self.version(int(model.aliases[ALIAS]))

    def version(self, number: int) -> Version:
        found = self._found(number)
        version = Version.read(self.home.version(found.tags.get(FINGERPRINT_TAG, "")))
        if version is None:
            raise RunError(
                f"Version {number} of `{self.name}` was not registered from this home, so it has no candidates. "
                f"The `{ALIAS}` alias must be on one that was."
            )
        return version

    def _found(self, number: int) -> ModelVersion:
        try:
            return self._client.get_model_version(self.name, str(number))
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                raise UsageError(f"`{self.name}` has no version {number}. `evenhand status` lists them.") from error
            raise

    def aliased(self) -> list[str]:
        """The fingerprints of the versions that hold any alias, a person's own included."""
        model = self._model()
        numbers = model.aliases.values() if model else []
        return [self._found(int(number)).tags.get(FINGERPRINT_TAG, "") for number in numbers]

    def make_champion(self, number: int) -> None:
        self._client.set_registered_model_alias(self.name, ALIAS, str(number))

    def find(self, fingerprint: str) -> int | None:
        # The query holds only hexadecimal text; the user's name is compared here.
        found: Sequence[ModelVersion] = self._client.search_model_versions(self._made_from(fingerprint))
        return next((int(version.version) for version in found if version.name == self.name), None)

    def _made_from(self, fingerprint: str) -> str:
        return f"tags.{FINGERPRINT_TAG} = '{fingerprint}' AND tags.{HOME_TAG} = '{home_id(self.home)}'"

    def register(self, fingerprint: str, package: Path, entry: Entry) -> int:
        """Log a run with the packaged model, then register it. The version comes last, so it is never partial."""
        experiment = self._experiment()
        for interrupted in self._client.search_runs([experiment], self._made_from(fingerprint)):
            self._artifacts(interrupted.info.artifact_uri).delete_artifacts("model")
            self._client.delete_run(interrupted.info.run_id)
        tags = {**entry.tags, FINGERPRINT_TAG: fingerprint, HOME_TAG: home_id(self.home)}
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
                self.name, source, run.run_id, tags, description=entry.description
            ).version
        )

    def attach(self, number: int, file: Path) -> None:
        """Add a file to the artifacts of a version's run."""
        self._client.log_artifact(str(self._found(number).run_id), str(file))

    def log_metrics(self, number: int, metrics: Mapping[str, float]) -> None:
        """Add to the metrics of a version's run."""
        now = int(time.time() * 1000)
        self._client.log_batch(
            str(self._found(number).run_id), [Metric(name, value, now, 0) for name, value in metrics.items()]
        )

    def entry(self, number: int) -> Entry:
        found = self._found(number)
        run = self._client.get_run(str(found.run_id))
        return Entry(run.info.run_name, found.description or "", found.tags, run.data.params, run.data.metrics, {})

    def page_of(self, number: int) -> str:
        """The address of a version's run within MLflow's UI."""
        run = self._client.get_run(str(self._found(number).run_id)).info
        return f"#/experiments/{run.experiment_id}/runs/{run.run_id}"

    def remove(self, fingerprint: str) -> None:
        """Delete a version and its files. Its run keeps the settings, metrics and report."""
        if number := self.find(fingerprint):
            self._client.delete_model_version(self.name, str(number))
        for artifacts in self.artifacts_where(self._made_from(fingerprint)):
            artifacts.delete_artifacts("model")

    def artifacts_where(self, condition: str) -> Iterator[ArtifactRepository]:
        """Of this home's runs that meet a condition in MLflow's search syntax, deleted ones too."""
        experiment = self._client.get_experiment_by_name(self.name)
        if experiment:
            condition += f" AND tags.{HOME_TAG} = '{home_id(self.home)}'"
            for run in self._client.search_runs([experiment.experiment_id], condition, ViewType.ALL, MOST_RUNS):
                yield self._artifacts(run.info.artifact_uri)

    def _artifacts(self, uri: str) -> ArtifactRepository:
        return get_artifact_repository(uri, tracking_uri=self._uri)

    def _experiment(self) -> str:
        with locked(self.home, "mlflow"):
            if experiment := self._client.get_experiment_by_name(self.name):
                return str(experiment.experiment_id)
            # A server keeps artifacts where it was told to. A bare database would use the current folder.
            is_database = self._uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))
            return self._client.create_experiment(
                self.name, self.home.mlflow_artifacts.as_uri() if is_database else None
            )

    def download(self, number: int, scratch: Path) -> Path:
        source = in_this_home(self._client.get_model_version_download_uri(self.name, str(number)), self.home)
        return Path(mlflow.artifacts.download_artifacts(source, dst_path=str(scratch), tracking_uri=self._uri))

    def load(self, number: int, blocked: Sequence[str] | None = None) -> "Retriever":
        """A version from its registered files, perhaps with other `blocked` items than its own."""
        # Only commands that compute lists should wait for torch.
        from evenhand.training.devices import default_device
        from evenhand.training.scorers.retriever import Retriever

        with TemporaryDirectory() as scratch:
            folder = self.download(number, Path(scratch)) / RETRIEVER_IN_MODEL
            if blocked is not None:
                write_blocked(folder, blocked)
            return Retriever.load(folder, default_device())

    def as_served(self, number: int) -> PyFuncModel:
        """What a server would have: MLflow's wrapper around the code that the version carries. For checks only."""
        with TemporaryDirectory() as scratch:
            folder = self.download(number, Path(scratch))
            model: PyFuncModel = mlflow.pyfunc.load_model(str(folder), suppress_warnings=True)
        return model

    def require_answer(self, number: int, *history: str) -> None:
        """MLflow registers a model that cannot load as readily as one that can."""
        request = pd.DataFrame({"history": [[], list(history)]})
        answer = pd.DataFrame(self.as_served(number).predict(request))
        if len(answer) != len(request) or not answer["items"][0]:
            raise RunError(f"Version {number} loads, but gives no items. Is every item blocked?")
