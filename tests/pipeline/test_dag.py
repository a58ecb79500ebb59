import importlib
import os
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest

from projects import Project, march, taste_log

DAG_FILE = """
import sys
from datetime import UTC, datetime

from evenhand.dags.daily import daily_dag

dag = daily_dag({config!r})  # an Airflow DAG

if __name__ == "__main__":
    run = dag.test(logical_date=datetime(2026, 3, 3, 2, tzinfo=UTC))
    sys.exit(run.state != "success")
"""


@pytest.fixture(scope="module")
def daily(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_HOME", str(tmp_path_factory.mktemp("airflow")))
        yield importlib.import_module("evenhand.dags.daily")


def test_the_dag_has_the_graphs_tasks_and_edges_and_retries_each(daily, tmp_path):
    dag = daily.daily_dag(Project(tmp_path).file)

    data, training = (
        {"sequences", "popularity", "mutual-information"},
        {"train.incumbent", "train.auto", "train.popular"},
    )
    assert dag.dag_id == "shop_daily"
    assert {task.task_id: task.upstream_task_ids for task in dag.tasks} == {
        "ingest": set(),
        "validate": {"ingest"},
        **{name: {"validate"} for name in data},
        **dict.fromkeys(training, data),
        "evaluate": training,
        "register": {"evaluate"},
        "candidates": {"register"},
        "promote": {"candidates"},
        "report": {"promote"},
    }
    assert all(task.retries for task in dag.tasks)


@pytest.mark.parametrize(
    ("logical_date", "day"),
    [
        (datetime(2026, 3, 3, 17, tzinfo=UTC), 4),
        (None, 4),
        (datetime(2026, 3, 4, 17, tzinfo=UTC), 4),
        (datetime(2026, 3, 1, 17, tzinfo=UTC), 2),
    ],
    ids=["scheduled", "manual with no date", "manual for now", "backfill"],
)
def test_runs_agree_on_the_day_in_the_configs_zone(daily, logical_date, day):
    two_in_tokyo_on_the_fifth = datetime(2026, 3, 4, 17, tzinfo=UTC)

    assert daily.day_to_process(logical_date, two_in_tokyo_on_the_fifth, "Asia/Tokyo") == date(2026, 3, day)


def test_airflow_runs_the_day_to_a_champion(tmp_path):
    project = Project(tmp_path / "it's $(a) {{ ds }}").configure(name="a {{ shop }}")
    project.write("logs/clicks.csv", taste_log(range(1, 5)))
    dag_file = tmp_path / "airflow/dags/shop.py"
    dag_file.parent.mkdir(parents=True)
    dag_file.write_text(DAG_FILE.format(config=str(project.file)))
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path / "airflow"), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}

    for command in ["-m", "airflow", "db", "migrate"], [dag_file]:
        done = subprocess.run([sys.executable, *command], env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]

    status = project.status()
    assert project.states() == {3: "complete"}
    assert (status["champion"]["date"], status["champion"]["recipe"]) == (march(3), "auto")
    assert len(project.lists()) == 120
