import subprocess
import sys

STATUS = (
    "import sys; from evenhand.cli import main; main(['status', '-c', sys.argv[1]]); print('mlflow' in sys.modules)"
)


def test_it_asks_mlflow_only_if_the_registry_has_changed(live):
    def status():
        lines = subprocess.check_output([sys.executable, "-c", STATUS, live.file], text=True).splitlines()
        return int(lines[0].split()[2]), lines[-1] == "True"

    live.ok("unpin")
    assert status() == (live.history()[-1]["version"], False)

    live.mlflow().set_registered_model_alias("shop", "champion", 1)

    assert status() == (1, True)
