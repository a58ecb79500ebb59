"""The daily Airflow DAG of one config: a task for each task of the step graph."""

import hashlib
import re
import subprocess
import sys
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from airflow.sdk import DAG, CronDataIntervalTimetable, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from evenhand.config import Config, load_config
from evenhand.days import ONE_DAY, day_at
from evenhand.graph import Task, all_tasks

EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)


def daily_dag(config_file: str | Path, hour: int = 2, python: str = sys.executable) -> DAG:
    """Runs each day at `hour` in the config's time zone, for the day before.

    Each task is `python -m evenhand step`, so `python` may belong to an environment other than Airflow's.
    """
    config = load_config(Path(config_file))
    with DAG(
        dag_id=f"{_slug(config.name)}_daily",
        schedule=CronDataIntervalTimetable(f"0 {hour} * * *", config.timezone),
        start_date=EARLIEST,
        catchup=False,
        max_active_runs=1,
        params={"date": Param(None, type=["null", "string"], format="date", description="The day to process")},
        default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
        tags={"evenhand"},
    ) as dag:
        operators = {}
        for one in all_tasks(config):
            operators[str(one)] = task(task_id=str(one))(_caller(config, one, python))()
            for needed in one.needs(config):
                operators[str(needed)].set_downstream(operators[str(one)])
    return dag


def day_to_process(logical_date: datetime | None, run_after: datetime, timezone: str) -> date:
    """The logical date's day, or yesterday if that day has not ended or a manual run has no logical date."""
    yesterday = day_at(run_after, timezone) - ONE_DAY
    return min(day_at(logical_date, timezone), yesterday) if logical_date else yesterday


def _caller(config: Config, one: Task, python: str) -> Callable[[], None]:
    # The command is a list built here, out of the reach of a shell and of Airflow's templates.
    def call_step() -> None:
        context = get_current_context()
        run = context["dag_run"]
        day = context["params"]["date"] or day_to_process(run.logical_date, run.run_after, config.timezone)
        command = [python, "-m", "evenhand", "step", one.step.name, f"--config={config.file}", f"--date={day}"]
        status = subprocess.call(command + ([f"--model={one.model}"] if one.model else []))
        if status:
            # No retry mends a wrong config.
            raise (AirflowFailException if status == 2 else RuntimeError)(f"{one} for {day} exited with {status}")

    return call_step


def _slug(name: str) -> str:
    """The name where Airflow allows it in an id. Otherwise a hash keeps similar names apart."""
    slug = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)
    return slug if slug == name else f"{slug}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
