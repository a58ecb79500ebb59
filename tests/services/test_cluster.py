"""The same config on a real Spark master, API server and MLflow server."""

import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

from api_server import NAMESPACE
from projects import SMALL, Project, march, taste_log
from servers import kill, running, until

DAG_FILE = """
import sys
from datetime import UTC, datetime

from evenhand.dags.daily import daily_dag

dag = daily_dag({config!r}, default_args={{"retries": 0}})  # an Airflow DAG

if __name__ == "__main__":
    sys.exit(dag.test(logical_date=datetime(2026, 3, 3, tzinfo=UTC)).state != "success")
"""
TABLES = "events", "sequences", "popularity", "mutual-information"


def with_log(folder, **settings):
    project = Project(folder)
    for day in 1, 2, 3:
        project.write(f"logs/{day}.csv", taste_log([day]))
    rows = [(f"t{taste}-{n}", taste, n % 4) for taste in range(6) for n in range(40)]
    project.write("items.csv", rows, ("id", "taste", "size"))
    return project.configure(items={"path": "items.csv", "id": "id", "features": ["taste", "size"]}, **settings)


def tables(project):
    return [project.exported(table, "--date", march(3)) for table in TABLES]


def test_workers_give_the_outputs_of_local_mode_though_one_is_killed(spark_cluster, spark, tmp_path):
    local = with_log(tmp_path / "local")
    local.run(3, "--data-only")
    project, log = with_log(tmp_path / "cluster", execution={"spark": spark_cluster.settings}), tmp_path / "run.log"
    folder, worker = next(iter(spark_cluster.workers.items()))
    earlier = set(folder.glob("*/*/stderr"))

    def has_shuffled():
        """Its executor then holds output that later stages need."""
        return any("Getting" in file.read_text() for file in set(folder.glob("*/*/stderr")) - earlier)

    command = [sys.executable, "-m", "evenhand", "run", "-c", project.file, "--date", march(3), "--data-only"]
    with running(command, log) as run:
        until(has_shuffled, log=log, pause=0.05)
        kill(worker)
        assert not project.config.storage.result(date(2026, 3, 3), "sequences").exists()
        assert run.wait(600) == 0, log.read_text()[-5000:]

    assert spark_cluster.state()["aliveworkers"] == 1
    assert tables(project) == tables(local)


def run_as_kubelet(kubernetes, pod, secrets):
    """The pod's own command and secrets. Its demand for CUDA is left out, as this machine may have none."""
    (container,) = pod["spec"]["containers"]
    references = {
        variable["name"]: variable["valueFrom"]["secretKeyRef"]
        for variable in container["env"]
        if "valueFrom" in variable
    }
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    environment |= {name: secrets[place["name"]][place["key"]] for name, place in references.items()}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    command = [part.replace("$$", "$") for part in container["command"] + container["args"]]
    subprocess.run(command, env=environment, check=True)
    state = {"name": "base", "image": "", "imageID": "", "ready": False, "restartCount": 0}
    status = {"phase": "Succeeded", "containerStatuses": [state | {"state": {"terminated": {"exitCode": 0}}}]}
    path = f"{NAMESPACE}/pods/{pod['metadata']['name']}/status"
    kubernetes.call("PATCH", path, body={"status": status}, content="application/merge-patch+json").raise_for_status()


def test_airflow_takes_a_day_through_spark_pods_and_postgres_to_a_champion(
    spark_cluster, kubernetes, remote_registry, spark, tmp_path
):
    cluster = {"node_selector": {"pool": "gpus"}, "secrets": {"MLFLOW_TRACKING_URI": "mlflow/uri"}}
    project = with_log(
        tmp_path / "it's $(a) {{ ds }}",
        name="a {{ shop }}",
        models=[{"recipe": "auto", **SMALL}],
        execution={"spark": spark_cluster.settings, "kubernetes": cluster},
    )
    # Starting executors is most of a step's time, so one step is left to do on them.
    project.steps(3, "ingest", "validate", "sequences", "mutual-information")
    dag_file, log = tmp_path / "airflow/dags/shop.py", tmp_path / "airflow.log"
    dag_file.parent.mkdir(parents=True)
    dag_file.write_text(DAG_FILE.format(config=str(project.file)))
    connection = {
        "conn_type": "kubernetes",
        "extra": {"kube_config": json.dumps(kubernetes.kubeconfig("evenhand-launcher"))},
    }
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_KUBERNETES_DEFAULT": json.dumps(connection),
    }
    subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], env=environment, check=True)
    before, pods = len(spark_cluster.state()["completedapps"]), []

    def waiting():
        return kubernetes.call("GET", f"{NAMESPACE}/pods?fieldSelector=status.phase%3DPending").json()["items"]

    with running([sys.executable, dag_file], log, env=environment) as airflow:
        while until(lambda: airflow.poll() is not None or waiting(), 900, log) is not True:
            pods.append(waiting()[0])
            run_as_kubelet(kubernetes, pods[-1], {"mlflow": {"uri": remote_registry}})

    assert airflow.returncode == 0, log.read_text()[-8000:]
    assert kubernetes.call("GET", f"{NAMESPACE}/pods").json()["items"] == []  # the account could clean up, too
    assert (project.champion()["date"], project.champion()["recipe"]) == (march(3), "auto")
    assert len(project.lists()) == 120
    assert not project.config.storage.mlflow_database.exists()
    assert len(spark_cluster.state()["completedapps"]) == before + 1
    assert len(pods) == 5
    for spec in (pod["spec"] for pod in pods):
        (container,) = spec["containers"]
        assert container["resources"]["limits"] == {"memory": "16Gi", "nvidia.com/gpu": "1"}
        assert {"name": "EVENHAND_DEVICE", "value": "cuda"} in container["env"]
        assert (spec["serviceAccountName"], spec["nodeSelector"]) == ("evenhand-trainer", {"pool": "gpus"})
        assert spec["tolerations"][0]["key"] == "nvidia.com/gpu"
        assert "/dev/shm" in [mount["mountPath"] for mount in container["volumeMounts"]]
    assert remote_registry not in json.dumps(pods)
