"""The DAG as it is parsed. tests/services runs it."""

import importlib
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest

from evenhand.cli.arguments import day_in_zone
from evenhand.dags.commands import day_to_process
from evenhand.errors import UsageError
from projects import Project


@pytest.fixture(scope="module")
def daily_dag(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_HOME", str(tmp_path_factory.mktemp("airflow")))
        yield importlib.import_module("evenhand.dags.daily").daily_dag


def test_the_dag_has_the_graphs_steps_and_edges_with_retries_and_time_outs(daily_dag, tmp_path):
    dag = daily_dag(Project(tmp_path).file)

    data = {"sequences", "popularity", "mutual-information"}
    assert dag.dag_id == "shop_daily"
    assert {task.task_id: task.upstream_task_ids for task in dag.tasks} == {
        "wait": set(),
        "ingest": {"wait"},
        "validate": {"ingest"},
        **{name: {"validate"} for name in data},
        "train": data,
        "evaluate": {"train"},
        "register": {"evaluate"},
        "candidates": {"register"},
        "promote": {"candidates"},
        "report": {"promote"},
        "publish": {"promote"},
        "clean": {"report"},
    }
    assert all(task.retries and task.execution_timeout for task in dag.tasks)
    assert dag.task_dict["train"].expand_input.value == {
        "model": ["incumbent", "auto", "popular", "co-visits", "repeats"]
    }
    assert [task.task_id for task in dag.tasks if task.pool == "gpu"] == ["train"]


def test_an_execution_section_moves_the_steps_and_changes_no_edge(daily_dag, tmp_path):
    project = Project(tmp_path)
    local = daily_dag(project.file)
    training = {"queue": "gpus", "steps": ["train", "candidates"]}
    project.configure(execution={"spark": {"master": "yarn"}, "kubernetes": {}, "training": training})

    dag = daily_dag(project.file)

    assert [task.upstream_task_ids for task in dag.tasks] == [task.upstream_task_ids for task in local.tasks]
    kinds = {task.task_id: task.task_type for task in dag.tasks}
    assert [kinds[name] for name in ("ingest", "train", "evaluate", "candidates")] == [
        "SparkStep",
        "PodStep",
        "LocalStep",
        "PodStep",
    ]
    assert [task.task_id for task in dag.tasks if task.queue == "gpus"] == ["train", "candidates"]


def test_a_home_outside_the_pods_volume_and_a_secret_in_the_config_are_refused(daily_dag, tmp_path):
    project = Project(tmp_path).configure(home="../home", execution={"kubernetes": {}})
    with pytest.raises(UsageError, match="outside the volume"):
        daily_dag(project.file)

    project.configure(execution={"kubernetes": {"secrets": {"MLFLOW_TRACKING_URI": "http://mlflow"}}})
    with pytest.raises(UsageError, match="the name of a Secret and its key"):
        daily_dag(project.file)


def test_similar_names_get_dags_of_their_own(daily_dag, tmp_path):
    names = "a shop", "a_shop", "a  shop"

    assert len({daily_dag(Project(tmp_path).configure(name=name).file).dag_id for name in names}) == 3


def test_parsing_loads_no_engine(tmp_path, daily_dag):
    code = "import sys; from evenhand.dags.daily import daily_dag; daily_dag(sys.argv[1]); print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code, Project(tmp_path).file], text=True).split()

    assert not {"torch", "pyspark", "mlflow", "great_expectations"} & set(loaded)


@pytest.mark.parametrize(
    ("logical_date", "day"),
    [
        (datetime(2026, 3, 3, 15, tzinfo=UTC), 4),
        (None, 4),
        (datetime(2026, 3, 4, 17, tzinfo=UTC), 4),
        (datetime(2026, 3, 1, 15, tzinfo=UTC), 2),
    ],
    ids=["scheduled", "manual with no date", "manual for now", "backfill"],
)
def test_runs_agree_on_the_day_in_the_configs_zone(logical_date, day):
    two_in_tokyo_on_the_fifth = datetime(2026, 3, 4, 17, tzinfo=UTC)

    assert day_to_process(logical_date, two_in_tokyo_on_the_fifth, "Asia/Tokyo") == date(2026, 3, day)


def test_a_recurring_runs_scheduled_time_names_the_day_that_had_ended():
    before = day_in_zone("before:2026-03-04T17:00:00Z")

    assert (before("Asia/Tokyo"), before("UTC")) == (date(2026, 3, 4), date(2026, 3, 3))
