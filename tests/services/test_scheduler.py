"""A real Airflow scheduler with three configs side by side, and a real MLflow server."""

import subprocess
import sys
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import psutil
import requests

from evenhand.dags.local import airflow_environment, local_airflow
from projects import Project, taste_log
from servers import free_port, listening_beyond_loopback, until


class Api:
    def __init__(self, port, password):
        self.url, login = f"http://127.0.0.1:{port}", {"username": "admin", "password": password}
        token = until(lambda: requests.post(f"{self.url}/auth/token", json=login).json()["access_token"])
        self.headers = {"Authorization": f"Bearer {token}"}

    def call(self, method, path, **body):
        answer = requests.request(method, f"{self.url}/api/v2/{path}", headers=self.headers, json=body or None)
        answer.raise_for_status()
        return answer.json()

    def runs(self, dag):
        return self.call("GET", f"dags/{dag}_daily/dagRuns?order_by=logical_date")["dag_runs"]

    def finished(self, dag, count):
        runs = self.runs(dag)
        return len(runs) == count and all(run["state"] in ("success", "failed") for run in runs) and runs

    def tasks(self, run):
        return f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances"


def test_a_scheduled_run_a_backfill_an_approval_and_a_bad_day(remote_registry, spark, tmp_path):
    # A zone that is not UTC, and where midnight is far off.
    zone = ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12 or 1:+d}")
    first = datetime.combine(datetime.now(zone).date() - timedelta(4), time(), zone)
    days = [str(first.date() + timedelta(offset)) for offset in range(4)]

    def project(name, log_days, **settings):
        made = Project(tmp_path / name).configure(name=name, timezone=zone.key, **settings)
        made.configure(models=["popular"], baselines=["popular"])
        made.write("logs/clicks.csv", taste_log(log_days, users=30, first=first))
        return made

    at_once = {"delay_hours": 0, "grace_minutes": 0}
    shop, broken = project("shop", [1, 2, 3, 4], arrival=at_once), project("broken", [1], arrival=at_once)
    asking = project("asking", [4], arrival={"marker": "done-%Y%m%d"}, gate={"approval": True})
    (asking.folder / f"done-{days[3].replace('-', '')}").touch()
    # Every task that starts Spark costs a quarter of a minute, so only the scheduled run has to.
    shop.ok("backfill", "--from", days[0], "--to", days[2], "--data-only")
    asking.ok("run", "--date", days[3])
    broken.ok("ingest")
    broken.write("logs/empty.csv", [])
    home, port = tmp_path / "airflow", free_port()
    environment, log = airflow_environment(home, port), home / "services.log"

    with local_airflow(home, [shop.file, asking.file, broken.file], environment) as password:
        api = Api(port, password)
        (scheduled,) = until(lambda: api.finished("shop", 1), 900, log, 3)
        assert not listening_beyond_loopback(psutil.Process())
        champion = shop.champion()
        span = [f"--from-date={first.isoformat()}", f"--to-date={(first + timedelta(2)).isoformat()}"]
        backfill = [sys.executable, "-m", "airflow", "backfill", "create", "--dag-id=shop_daily", *span]
        subprocess.run(backfill, env=environment, check=True)

        approval = f"{api.tasks(api.runs('asking')[0])}/approval/-1/hitlDetails"
        assert days[3] in until(lambda: api.call("GET", approval), 600, log, 3)["subject"]
        assert asking.champion() is None
        api.call("PATCH", approval, chosen_options=["Approve"])

        runs = until(lambda: api.finished("shop", 4), 1200, log, 3)
        (approved,), (failed,) = (until(lambda dag=dag: api.finished(dag, 1), 300, log) for dag in ("asking", "broken"))
        links = api.call("GET", f"{api.tasks(scheduled)}/report/links")["extra_links"]
        check = api.call("GET", f"{api.tasks(failed)}/validate")
        events = api.call("GET", "assets/events")["asset_events"]

    assert [(run["run_type"], run["state"]) for run in runs] == [("backfill", "success")] * 3 + [
        ("scheduled", "success")
    ]
    assert [(run["date"], run["state"]) for run in shop.status()["runs"]] == [(day, "complete") for day in days]
    assert shop.champion() == champion
    assert champion["date"] == days[3]
    assert [move["by"] for move in shop.history()] == [f"Airflow shop_daily {scheduled['dag_run_id']}"]
    assert links["Report"] == f"{links['MLflow run']}/artifacts/report.html"
    assert links["MLflow run"].startswith(f"{remote_registry}/#/experiments/")
    assert sorted((event["source_dag_id"], event["extra"]["date"]) for event in events) == [
        ("asking_daily", days[3]),
        ("shop_daily", days[3]),
    ]
    assert (approved["state"], asking.history()[-1]["by"]) == ("success", "admin in Airflow")
    assert (failed["state"], check["state"], check["try_number"]) == ("failed", "failed", 1)
