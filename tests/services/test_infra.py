import json
import os
import secrets
import subprocess

from api_server import INFRA, NAMESPACE
from servers import program


def test_the_api_server_accepts_the_manifests_without_a_warning(kubernetes):
    assert len(kubernetes.answers) == 7
    for answer in kubernetes.answers:
        assert (answer.status_code, answer.headers.get("Warning")) == (201, None), answer.text


def test_the_accounts_can_do_no_more_than_they_need(kubernetes):
    launcher, trainer = map(kubernetes.token_of, ("evenhand-launcher", "evenhand-trainer"))
    as_root = {"serviceAccountName": "evenhand-trainer", "containers": [{"name": "a", "image": "a"}]}

    refused = kubernetes.call("POST", f"{NAMESPACE}/pods", launcher, {"metadata": {"name": "a"}, "spec": as_root})

    assert "violates PodSecurity" in refused.text
    for token, path in (launcher, f"{NAMESPACE}/secrets"), (launcher, "/api/v1/pods"), (trainer, f"{NAMESPACE}/pods"):
        assert kubernetes.call("GET", path, token).status_code == 403


def test_the_compose_stack_needs_passwords_and_publishes_ports_on_loopback_only(tmp_path):
    command = [program("docker-compose"), "--file", INFRA / "compose/compose.yaml", "--env-file", os.devnull, "config"]
    given = {"EVENHAND_PROJECT": str(tmp_path), "POSTGRES_PASSWORD": secrets.token_hex(), "AIRFLOW_SECRET": "x"}

    services = json.loads(subprocess.check_output([*command, "--format=json"], env=given))["services"]

    assert {"airflow-scheduler", "mlflow", "postgres", "spark-master", "spark-worker"} <= services.keys()
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"] * 2
    for name in given:
        others = {key: value for key, value in given.items() if key != name}
        assert name in subprocess.run(command, env=others, capture_output=True, text=True).stderr
