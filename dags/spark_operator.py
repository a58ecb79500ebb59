"""A data step through the Spark provider."""

import json
import os
import shutil
from datetime import date
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context

import evenhand
from evenhand.dags.commands import step_arguments
from evenhand.dags.operators import StepOperator
from evenhand.pipeline.graph import Task

OWN_CONNECTION = "evenhand_spark"
# What spark-submit runs. Its folder goes first on Python's path, so it must not be the package's own.
APPLICATION = Path(evenhand.__file__).parent / "submit" / "step.py"


class SparkStep(StepOperator, SparkSubmitOperator):
    """The driver stays on the worker, where the config and the locks are."""

    def __init__(self, **options: Any) -> None:
        super().__init__(deploy_mode="client", **options)

    def launch(self, context: Context, task: Task, day: date) -> None:
        spark = self.config.execution.spark
        self._conn_id = spark.connection or OWN_CONNECTION
        if not spark.connection:
            # The operator takes its master from a connection alone, and assumes YARN without one.
            os.environ[f"AIRFLOW_CONN_{OWN_CONNECTION.upper()}"] = json.dumps(
                {"conn_type": "spark", "host": spark.master}
            )
        os.environ["PYSPARK_DRIVER_PYTHON"] = self.python
        self._spark_binary = shutil.which("spark-submit", path=Path(self.python).parent)
        self.application, self.application_args = str(APPLICATION), step_arguments(self.config.file, task, day)
        self.name, self.conf = f"evenhand-{task}-{day}", {"spark.driver.memory": "3g"} | spark.properties
        SparkSubmitOperator.execute(self, context)
