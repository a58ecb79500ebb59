"""An Airflow for one machine, on loopback: `python -m evenhand.dags.local FOLDER` starts one with the demo's DAG."""

import argparse
import json
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from evenhand.days import ONE_DAY
from evenhand.demo.command import prepare_demo

DAG_FILE = """from evenhand.dags.daily import daily_dag  # an Airflow DAG

dag = daily_dag({config!r})
"""
PASSWORDS = "passwords.json"


def airflow_environment(home: Path, port: int) -> dict[str, str]:
    settings = {
        "CORE__LOAD_EXAMPLES": "false",
        "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "CORE__PARALLELISM": "2",
        "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / PASSWORDS),
        # On a busy machine, one service may hold the database for longer than the five seconds that SQLite waits.
        "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home.absolute() / 'airflow.db'}?timeout=60",
        "API__HOST": "127.0.0.1",
        "API__PORT": str(port),
        "API__BASE_URL": f"http://127.0.0.1:{port}",
    }
    return os.environ | {"AIRFLOW_HOME": str(home)} | {f"AIRFLOW__{key}": value for key, value in settings.items()}


@contextmanager
def local_airflow(home: Path, configs: Sequence[Path], environment: Mapping[str, str]) -> Iterator[str]:
    """Runs the three services, and gives the password of `admin`. `airflow standalone` would listen everywhere."""
    (home / "dags").mkdir(parents=True, exist_ok=True)
    for place, config in enumerate(configs):
        (home / "dags" / f"daily_{place}.py").write_text(DAG_FILE.format(config=str(config)), encoding="utf-8")
    if not (home / PASSWORDS).exists():
        (home / PASSWORDS).touch(0o600)
        (home / PASSWORDS).write_text(json.dumps({"admin": secrets.token_urlsafe(12)}), encoding="utf-8")
    airflow = [sys.executable, "-m", "airflow"]
    with ExitStack() as stack:
        log = stack.enter_context((home / "services.log").open("ab"))
        for command in ["db", "migrate"], ["pools", "set", "gpu", "1", "training"]:
            subprocess.run([*airflow, *command], env=environment, stdout=log, stderr=log, check=True)
        for command in ["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"]:
            service = subprocess.Popen(
                [*airflow, *command], env=environment, stdout=log, stderr=log, start_new_session=True
            )
            stack.callback(_stop, service)
        yield json.loads((home / PASSWORDS).read_bytes())["admin"]


def _stop(service: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(service.pid, signal.SIGTERM)
        service.wait(15)
    with suppress(ProcessLookupError):
        os.killpg(service.pid, signal.SIGKILL)
    service.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8080)
    args = parser.parse_args()
    home, yesterday = args.folder.absolute(), datetime.now(UTC).date() - ONE_DAY
    config = home / "shop" / "evenhand.yaml"
    if not config.exists():
        prepare_demo(config.parent, yesterday)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), local_airflow(home, [config], airflow_environment(home, args.port)) as password:
        print(f"Airflow will be at http://127.0.0.1:{args.port} in a minute. Sign in as admin with {password}")
        print(f"It runs demo_daily for yesterday. Logs: {home / 'services.log'}. Ctrl-C stops it.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
