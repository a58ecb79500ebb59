"""A step in a Kubernetes pod."""

from datetime import date
from typing import Any

from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import Context

from evenhand.dags.commands import step_arguments
from evenhand.dags.operators import StepOperator
from evenhand.dags.pods import cluster_of, config_in_pod, pod
from evenhand.pipeline.graph import Task

SECONDS_TO_START = 1800  # a GPU node may have to be created, and the image is large


class PodStep(StepOperator, KubernetesPodOperator):
    def __init__(self, **options: Any) -> None:
        super().__init__(startup_timeout_seconds=SECONDS_TO_START, deferrable=False, **options)

    def launch(self, context: Context, task: Task, day: date) -> None:
        cluster = cluster_of(self.config)
        self.kubernetes_conn_id, self.namespace = cluster.connection, cluster.namespace
        self.pod_template_dict = pod(self.config, self.step, step_arguments(config_in_pod(self.config), task, day))
        KubernetesPodOperator.execute(self, context)
