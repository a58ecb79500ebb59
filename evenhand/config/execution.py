"""The settings that say where steps run. None of them is part of a result's fingerprint."""

from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import Field, field_validator

from evenhand.spark_jobs.settings import Settings, SparkSettings

Device = Literal["auto", "cpu", "cuda"]
DEVICE_VARIABLE = "EVENHAND_DEVICE"  # comes before the config's `device`


class Training(Settings):
    device: Device = "auto"
    workers: int = Field(default=1, ge=1)  # one for each GPU
    checkpoint_minutes: float = Field(default=5, ge=0)
    steps: tuple[Literal["train", "evaluate", "candidates"], ...] = ("train",)  # that run where the GPUs are
    pool: str = "gpu"
    queue: str | None = None


class Kubernetes(Settings):
    image: str = "evenhand:latest"
    namespace: str = "evenhand"
    service_account: str = "evenhand-trainer"
    user: int = Field(default=10001, ge=1)  # the image's; whoever else writes to `home` must have the same id
    connection: str = "kubernetes_default"
    claim: str = "evenhand"
    mount_path: str | None = None  # None: the config's folder
    config: str | None = None  # as pods see it; None: as it is here
    cpu: str = "4"
    memory: str = "16Gi"
    shared_memory: str = "2Gi"
    node_selector: dict[str, str] = {}
    tolerations: tuple[dict[str, Any], ...] = ({"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"},)
    secrets: dict[str, str] = {}  # an environment variable, to `secret/key`
    image_pull_secrets: tuple[str, ...] = ()

    @field_validator("secrets")
    @classmethod
    def _are_references(cls, secrets: dict[str, str]) -> dict[str, str]:
        for variable, reference in secrets.items():
            if reference.count("/") != 1 or ":" in reference or not all(reference.split("/")):
                raise ValueError(f"give `{variable}` as the name of a Secret and its key, like `mlflow/uri`")
        return secrets

    @field_validator("mount_path", "config")
    @classmethod
    def _is_absolute(cls, path: str | None) -> str | None:
        if path and not PurePosixPath(path).is_absolute():
            raise ValueError("give a path from the root of the pod")
        return path


class Execution(Settings):
    spark: SparkSettings = SparkSettings()
    training: Training = Training()
    kubernetes: Kubernetes | None = None
    step_timeout_hours: float = Field(default=6, gt=0)
    mlflow_url: str | None = None  # where a browser finds MLflow
