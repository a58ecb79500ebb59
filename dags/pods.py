"""The pod that a step runs in, as plain data."""

import os
from pathlib import PurePosixPath
from typing import Any

from evenhand.config.execution import DEVICE_VARIABLE, Kubernetes
from evenhand.config.settings import Config
from evenhand.errors import UsageError

GPU = "nvidia.com/gpu"
PROGRAM = ["python", "-m", "evenhand"]


def cluster_of(config: Config) -> Kubernetes:
    return config.execution.kubernetes or Kubernetes()


def mount_path(config: Config) -> PurePosixPath:
    cluster = cluster_of(config)
    return PurePosixPath(cluster.mount_path or PurePosixPath(cluster.config or config.file).parent)


def config_in_pod(config: Config) -> PurePosixPath:
    """Whatever a pod writes outside its volume is lost with it, so that is refused."""
    file = PurePosixPath(cluster_of(config).config or config.file)
    for what, path in ("The config", file), ("`home`", PurePosixPath(os.path.normpath(file.parent / config.home))):
        if not path.is_relative_to(mount_path(config)):
            raise UsageError(
                f"{what} would be at {path} in a pod, outside the volume at {mount_path(config)}. "
                "Set execution.kubernetes.mount_path, or `config` beside it."
            )
    return file


def gpus(config: Config, step: str) -> int:
    training = config.execution.training
    if training.device == "cpu" or step not in training.steps:
        return 0
    return training.workers if step == "train" else 1


def literal(argument: str) -> str:
    """Kubernetes would expand $(NAME)."""
    return argument.replace("$", "$$")


def pod(config: Config, step: str, arguments: list[str]) -> dict[str, Any]:
    cluster, count = cluster_of(config), gpus(config, step)
    secrets = [
        {"name": variable, "valueFrom": {"secretKeyRef": dict(zip(("name", "key"), place.split("/"), strict=True))}}
        for variable, place in cluster.secrets.items()
    ]
    container = {
        "name": "base",
        "image": cluster.image,
        "command": PROGRAM,
        "args": list(map(literal, arguments)),
        # A pod that has been given a GPU must not train on its CPU if the driver is broken.
        "env": [{"name": DEVICE_VARIABLE, "value": "cuda" if count else "cpu"}, *secrets],
        "resources": {
            "requests": {"cpu": cluster.cpu, "memory": cluster.memory},
            "limits": {"memory": cluster.memory} | ({GPU: str(count)} if count else {}),
        },
        "volumeMounts": [
            {"name": "home", "mountPath": str(mount_path(config))},
            {"name": "shared-memory", "mountPath": "/dev/shm"},
        ],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": cluster.namespace, "labels": {"app.kubernetes.io/name": "evenhand"}},
        "spec": {
            "restartPolicy": "Never",
            "serviceAccountName": cluster.service_account,
            "automountServiceAccountToken": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": cluster.user,
                "fsGroup": cluster.user,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "nodeSelector": cluster.node_selector,
            "tolerations": list(cluster.tolerations),
            "imagePullSecrets": [{"name": name} for name in cluster.image_pull_secrets],
            "containers": [container],
            "volumes": [
                {"name": "home", "persistentVolumeClaim": {"claimName": cluster.claim}},
                {"name": "shared-memory", "emptyDir": {"medium": "Memory", "sizeLimit": cluster.shared_memory}},
            ],
        },
    }
