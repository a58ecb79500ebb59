"""The step graph as a Kubeflow Pipelines v2 definition.

kfp reads the annotations of the functions below when they are defined, so they cannot be postponed.
"""

from pathlib import Path
from typing import Any

from kfp import compiler, dsl, kubernetes

from evenhand.config.execution import DEVICE_VARIABLE
from evenhand.config.settings import Config
from evenhand.dags.commands import slug, step_arguments
from evenhand.dags.pods import GPU, PROGRAM, cluster_of, config_in_pod, gpus, literal, mount_path
from evenhand.pipeline.graph import Task, all_tasks

OTHER_CHARACTERS = r"[^a-z0-9-]+"


def compile_pipeline(config: Config, out: Path) -> None:
    config_in_pod(config)

    def daily(date: str = "yesterday") -> None:
        made: dict[str, Any] = {}
        for task in all_tasks(config):
            made[str(task)] = _placed(config, task, _component(config, task)(date=date))
            made[str(task)].after(*(made[str(needed)] for needed in task.needs(config)))

    name = slug(f"{config.name.lower()}-daily", OTHER_CHARACTERS, "-").strip("-")[-60:].lstrip("-")
    out.parent.mkdir(parents=True, exist_ok=True)
    compiler.Compiler().compile(dsl.pipeline(daily, name=name), str(out))


def _component(config: Config, task: Task) -> Any:
    def step(date: str) -> dsl.ContainerSpec:
        arguments = [argument for argument in step_arguments(config_in_pod(config), task, "") if argument != "--date="]
        return dsl.ContainerSpec(cluster_of(config).image, PROGRAM, [*map(literal, arguments), "--date", date])

    step.__name__ = slug(str(task).replace(".", "-", 1), OTHER_CHARACTERS, "-")
    return dsl.container_component(step)


def _placed(config: Config, task: Task, made: Any) -> Any:
    cluster, seconds = cluster_of(config), round(3600 * config.execution.step_timeout_hours)
    # evenhand knows what is up to date. Kubeflow's cache would take today's `yesterday` for the last one.
    made.set_caching_options(False).set_display_name(str(task))
    # By default, Kubeflow retries neither a container that exits nor anything after the first hour.
    made.set_retry(2, "300s", backoff_max_duration=f"{3 * (seconds + 900)}s", policy="Always")
    made.set_cpu_request(cluster.cpu).set_memory_request(cluster.memory).set_memory_limit(cluster.memory)
    made.set_env_variable("EVENHAND_ACTOR", "Kubeflow")
    kubernetes.set_timeout(made, seconds)
    kubernetes.mount_pvc(made, cluster.claim, str(mount_path(config)))
    if cluster.image_pull_secrets:
        kubernetes.set_image_pull_secrets(made, list(cluster.image_pull_secrets))
    for variable, place in cluster.secrets.items():
        secret, key = place.split("/")
        kubernetes.use_secret_as_env(made, secret, {key: variable})
    if count := gpus(config, task.step.name):
        made.set_accelerator_type(GPU).set_accelerator_limit(count).set_env_variable(DEVICE_VARIABLE, "cuda")
    if task.step.name in config.execution.training.steps:
        kubernetes.empty_dir_mount(made, "shared-memory", "/dev/shm", "Memory", cluster.shared_memory)
        for label, value in cluster.node_selector.items():
            kubernetes.add_node_selector(made, label, value)
        for toleration in cluster.tolerations:
            kubernetes.add_toleration_json(made, toleration)
    return made
