"""The DAG's tasks. Paths and names are in no template field, so Airflow never reads them as Jinja."""

import os
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import BaseOperator, BaseOperatorLink, BaseSensorOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from evenhand.config.loading import load_config
from evenhand.config.settings import Config
from evenhand.dags.commands import day_to_process, step_arguments
from evenhand.errors import UsageError
from evenhand.ingest.arrival import awaited
from evenhand.pipeline.graph import BY_NAME, Task
from evenhand.pipeline.results import Promotion, Registration, RunReport
from evenhand.pipeline.run import Failure, Run
from evenhand.pipeline.runner import skip
from evenhand.registry.journal import Journal
from evenhand.registry.location import browser_url
from evenhand.reports.summary import summarise

SECONDS_BETWEEN_LOOKS = 120
TIME_TO_APPROVE = timedelta(hours=18)  # the next day's run waits for this one


class DayOperator(BaseOperator):
    def __init__(self, *, config_path: str, python: str, **options: Any) -> None:
        super().__init__(**options)
        self.config_path, self.python = config_path, python

    @cached_property
    def config(self) -> Config:
        try:
            return load_config(Path(self.config_path))
        except UsageError as error:
            raise AirflowFailException(str(error)) from error

    def run_of(self, context: Context) -> Run:
        if named := context["params"].get("date"):
            return Run(self.config, date.fromisoformat(named))
        run = context["dag_run"]
        return Run(self.config, day_to_process(run.logical_date, run.run_after, self.config.timezone))


class Command(DayOperator):
    """Calls evenhand in a process of its own, which ends with the task."""

    _hook: SubprocessHook | None = None

    def call(self, context: Context, arguments: list[str], actor: str | None = None) -> None:
        actor = actor or f"Airflow {self.dag_id} {context['run_id']}"
        self._hook = SubprocessHook()
        outcome = self._hook.run_command(
            [self.python, "-m", "evenhand", *arguments], os.environ | {"EVENHAND_ACTOR": actor}
        )
        if outcome.exit_code:
            # No retry mends a wrong call or config.
            raise (AirflowFailException if outcome.exit_code == 2 else RuntimeError)(outcome.output)

    def on_kill(self) -> None:
        if self._hook:
            self._hook.send_sigterm()


class StepOperator(DayOperator):
    """One `evenhand step`, wherever it runs. It is not retried if its data is bad."""

    def __init__(self, *, step: str, model: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.step, self.model = step, model

    def execute(self, context: Context) -> None:
        run, task = self.run_of(context), Task(BY_NAME[self.step], self.model)
        record = run.home.failure(run.day, str(task))
        record.unlink(missing_ok=True)  # an earlier attempt's
        try:
            self.launch(context, task, run.day)
        except Exception as error:
            if (failure := Failure.read(record)) and failure.is_lasting:
                raise AirflowFailException(failure.message) from error
            raise

    def launch(self, context: Context, task: Task, day: date) -> None:
        raise NotImplementedError


class LocalStep(StepOperator, Command):
    def launch(self, context: Context, task: Task, day: date) -> None:
        self.call(context, step_arguments(self.config.file, task, day))


class _RunLink(BaseOperatorLink):
    name = "MLflow run"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return getattr(operator, "run_url", "")


class _ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return (url := getattr(operator, "run_url", "")) and f"{url}/artifacts/report.html"


class Report(LocalStep):
    operator_extra_links = (_ReportLink(), _RunLink())

    def execute(self, context: Context) -> None:
        super().execute(context)
        run = self.run_of(context)
        self.run_url = _run_url(run)
        self.log.info("%s", summarise(run))


def _run_url(run: Run) -> str:
    return f"{browser_url(run.config.execution.mlflow_url)}/{run.result(RunReport).page}"


class WaitForData(DayOperator, BaseSensorOperator):
    """Holds no worker while it waits. It skips the run of a quiet day."""

    def __init__(self, **options: Any) -> None:
        super().__init__(mode="reschedule", poke_interval=SECONDS_BETWEEN_LOOKS, **options)

    def poke(self, context: Context) -> bool:
        run = self.run_of(context)
        if reason := skip(run):
            raise AirflowSkipException(reason)
        if lack := awaited(run.config.arrival, run.config.log, run.home, run.day, datetime.now(UTC)):
            self.log.info("Waiting for %s: %s", run.day, lack)
        return lack is None


class Approval(DayOperator, ApprovalOperator):
    """Asks a person. A refusal, or no answer in time, fails the task, so that it cannot pass for a promotion."""

    def __init__(self, **options: Any) -> None:
        options |= {"retries": 0, "execution_timeout": None}
        super().__init__(subject="Promote?", fail_on_reject=True, response_timeout=TIME_TO_APPROVE, **options)

    def execute(self, context: Context) -> Any:
        run = self.run_of(context)
        promoted = run.result(Promotion)
        if promoted.hold != "approval":
            raise AirflowSkipException(promoted.note)
        self.subject = f"Promote version {promoted.version}, from {run.day}?"
        self.body = f"```\n{summarise(run)}\n```\n\n[The report]({_run_url(run)}/artifacts/report.html)"
        return super().execute(context)


class Approve(Command):
    def execute(self, context: Context) -> None:
        person = context["ti"].xcom_pull(task_ids="approval")["responded_by_user"]["name"]
        arguments = ["approve", f"--config={self.config.file}", f"--date={self.run_of(context).day}"]
        self.call(context, arguments, f"{person} in Airflow")


class Publish(DayOperator):
    """Updates the asset if this day's winner is the champion, and is skipped otherwise."""

    def execute(self, context: Context) -> None:
        run = self.run_of(context)
        moves = Journal.of(run.home).moves
        if not moves or moves[-1].origin != run.result(Registration).version_of()[1].origin:
            raise AirflowSkipException(run.result(Promotion).note)
        context["outlet_events"][self.outlets[0]].extra = {"version": moves[-1].number, "date": str(run.day)}


class Clean(Command):
    def execute(self, context: Context) -> None:
        if context["dag_run"].run_type == "backfill":
            raise AirflowSkipException("A backfill's results are left until the next daily run.")
        self.call(context, ["clean", f"--config={self.config.file}"])
