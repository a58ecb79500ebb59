"""The daily Airflow DAG of one config, built from the step graph."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, CronDataIntervalTimetable, Param, TriggerRule

from evenhand.config.loading import load_config
from evenhand.config.settings import Config
from evenhand.dags.commands import slug
from evenhand.dags.operators import Approval, Approve, Clean, LocalStep, Publish, Report, StepOperator, WaitForData
from evenhand.pipeline.graph import STEPS, Step, tasks_of
from evenhand.pipeline.results import Promotion, Result, RunReport

EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


def candidates_asset(name: str) -> Asset:
    """Updated when a run publishes. Give it as the `schedule` of the DAG that loads the candidates."""
    return Asset(f"{slug(name)}_candidates")


def daily_dag(config_file: str | Path, python: str = sys.executable, **options: Any) -> DAG:
    """Starts as each day ends in the config's time zone, and waits for its data. `options` go to the DAG.

    Each step is `python -m evenhand step`, so `python` may belong to an environment other than Airflow's.
    """
    config = load_config(Path(config_file))
    tasks = {
        "retries": 2,
        "retry_delay": timedelta(minutes=5),
        "execution_timeout": timedelta(hours=config.execution.step_timeout_hours),
    }
    settings: dict[str, Any] = {
        "dag_id": f"{slug(config.name)}_daily",
        # From midnight to midnight, so that a run's interval is its day, and a backfill's last date is included.
        "schedule": CronDataIntervalTimetable("0 0 * * *", config.timezone),
        "start_date": EARLIEST,
        "catchup": False,
        "max_active_runs": 1,
        "params": {"date": Param(None, type=["null", "string"], format="date", description="The day to process")},
        "tags": {"evenhand"},
        **options,
        "default_args": tasks | options.get("default_args", {}),
    }
    with DAG(**settings) as dag:
        _wire(config, {"config_path": str(config.file), "python": python})
    return dag


def _wire(config: Config, common: dict[str, Any]) -> None:
    wait = WaitForData(task_id="wait", timeout=timedelta(hours=config.arrival.timeout_hours), **common)
    steps: dict[type[Result], Any] = {}
    for step in (step for step in STEPS.values() if step.is_needed(config)):
        steps[step.result] = _operator(config, step, common)
        steps[step.result].set_upstream([steps[need] for need in step.needs if need in steps] or wait)
    publish = Publish(task_id="publish", outlets=[candidates_asset(config.name)], **common)
    if config.gate.approval:
        steps[RunReport] >> Approval(task_id="approval", **common) >> Approve(task_id="approve", **common) >> publish
        publish.trigger_rule = TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS  # nothing may have needed approval
    steps[Promotion] >> publish
    steps[RunReport] >> Clean(task_id="clean", **common)


def _operator(config: Config, step: Step, common: dict[str, Any]) -> Any:
    """The providers for Spark and Kubernetes are imported only where the config uses them."""
    execution = config.execution
    kind: type[StepOperator] = Report if step.result is RunReport else LocalStep
    arguments: dict[str, Any] = {"task_id": step.name, "step": step.name, **common}
    if step.is_data and (execution.spark.master or execution.spark.connection):
        from evenhand.dags.spark_operator import SparkStep

        kind = SparkStep
    if step.name in execution.training.steps:
        arguments["pool"] = execution.training.pool
        arguments |= {"queue": execution.training.queue} if execution.training.queue else {}
        if execution.kubernetes:
            from evenhand.dags.pod_operator import PodStep
            from evenhand.dags.pods import config_in_pod

            config_in_pod(config)  # a wrong path should show when the DAG is parsed
            kind = PodStep
    if not step.per_model:
        return kind(**arguments)
    models = [task.model for task in tasks_of(step, config)]
    return kind.partial(map_index_template="{{ task.model }}", **arguments).expand(model=models)
