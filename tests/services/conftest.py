import os
import pwd
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
import requests

from api_server import api_server
from servers import free_port, program, running, until

BIN = Path(sys.executable).parent


@pytest.fixture(scope="session")
def postgres():
    """Its URI. PostgreSQL refuses to run as root, so root's tests run it as nobody."""
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    port, password = free_port(), secrets.token_hex()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "password").write_text(password)
        if owner:
            shutil.chown(folder, pwd.getpwnam("nobody").pw_uid)
        options = ["--username=evenhand", "--auth=scram-sha-256", f"--pwfile={folder / 'password'}", "--no-sync"]
        subprocess.run([program("initdb"), folder / "data", "-E", "UTF8", *options], check=True, cwd=folder, **owner)
        command = [program("postgres"), "-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", folder, "-F"]
        with running(command, folder / "log", cwd=folder, **owner):
            until(lambda: not subprocess.call([program("pg_isready"), "-h", "127.0.0.1", "-p", str(port)]), 60)
            yield f"postgresql+psycopg2://evenhand:{password}@127.0.0.1:{port}/postgres"


@pytest.fixture(scope="session")
def mlflow_server(postgres, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("mlflow"), free_port()
    command = [BIN / "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    settings = {"MLFLOW_BACKEND_STORE_URI": postgres, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running([*command, f"--artifacts-destination={folder}"], folder / "log", env=os.environ | settings):
        until(lambda: requests.get(f"http://127.0.0.1:{port}/health").ok, log=folder / "log")
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def remote_registry(mlflow_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    return mlflow_server


@pytest.fixture(scope="session")
def spark_cluster(tmp_path_factory):
    """A master, and two workers with a core each."""
    folder, port, page = tmp_path_factory.mktemp("spark"), free_port(), free_port()
    url, deploy = f"spark://127.0.0.1:{port}", "org.apache.spark.deploy"
    settings = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
    }

    def state():
        return requests.get(f"http://127.0.0.1:{page}/json/").json()

    def start(name, *arguments):
        command = [BIN / "spark-class", *arguments[:1], "--host", "127.0.0.1", *arguments[1:]]
        return stack.enter_context(running(command, folder / f"{name}.log", env=settings))

    with ExitStack() as stack:
        start("master", f"{deploy}.master.Master", "--port", port, "--webui-port", page)
        until(state, log=folder / "master.log")
        workers = {
            folder / name: start(name, f"{deploy}.worker.Worker", "-c", 1, "--webui-port", 0, "-d", folder / name, url)
            for name in ("first", "second")
        }
        until(lambda: state()["aliveworkers"] == 2, log=folder / "first.log")
        java = {"spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
        loopback = {"spark.driver.host": "127.0.0.1", "spark.sql.shuffle.partitions": 4}
        yield SimpleNamespace(settings={"master": url, "settings": java | loopback}, workers=workers, state=state)


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server
