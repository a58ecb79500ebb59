import sys

import psutil
import requests

from servers import free_port, listening_beyond_loopback, running, until


def test_the_ui_shows_the_homes_champion_on_loopback_only(live, tmp_path):
    port, champion = free_port(), live.champion()
    url = f"http://127.0.0.1:{port}/api/2.0/mlflow/registered-models/alias?name=shop&alias=champion"

    with running([sys.executable, "-m", "evenhand", "ui", "-c", live.file, "--port", port], tmp_path / "log") as ui:
        found = until(lambda: requests.get(url).json(), 120, tmp_path / "log")
        assert not listening_beyond_loopback(psutil.Process(ui.pid))

    assert int(found["model_version"]["version"]) == champion["version"]
