import json

import pyarrow.parquet as pq

from evenhand.storage.locks import locked
from projects import at, march, taste_log


def versions(project):
    return {int(version.version) for version in project.mlflow().search_model_versions()}


def test_by_default_only_abandoned_data_goes(live):
    before = live.status(), versions(live), set(live.stored())
    for name in "data/train/2026-03-04-0123456789abcdef/weights", "runs/2026-03-04/.train.json.1234", "data/mine/a":
        (live.folder / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (live.folder / "home" / name).write_text("left")

    live.ok("clean")

    assert (live.status(), versions(live), set(live.stored()) - {live.folder / "home/data/mine/a"}) == before
    assert (live.folder / "home/data/mine/a").exists()


def test_old_runs_expire_and_the_champion_and_its_rollback_stay(live):
    earlier, published = live.exported("candidates", "--date", march(3)), live.exported("candidates")
    history, runs = live.history(), live.status()["runs"]
    live.configure(retention={"runs_days": 1, "rollbacks": 1})
    before = live.stored()
    assert "Would remove 2 run(s), 7 version(s)" in live.ok("clean", "--dry-run").out
    assert live.stored() == before

    live.ok("clean")

    assert live.states() == {2: "expired", 3: "expired", 4: "complete"}
    assert live.status()["runs"][0]["models"] == runs[0]["models"]
    assert versions(live) == {history[1]["version"], *(model["version"] for model in runs[2]["models"])}
    assert len(list(live.config.storage.mlflow_artifacts.rglob("MLmodel"))) == 5
    assert not list(live.folder.glob(f"home/data/popularity/{march(2)}*"))
    assert "is expired" in live.error(1, "export", "sequences", "--date", march(2), "--out", live.folder / "x.csv")
    assert live.exported("candidates") == published
    live.ok("rollback")
    assert live.exported("candidates") == earlier
    assert "has been removed" in live.error(1, "rollback")
    live.run(2)
    assert live.states()[2] == "complete"


def test_a_run_that_is_under_way_does_not_expire(live):
    live.configure(retention={"runs_days": 1}).steps(1, "ingest")

    with locked(live.config.storage, f"run-{march(2)}"):
        live.ok("clean")

    assert live.states() == {1: "partial", 2: "complete", 3: "expired", 4: "complete"}


def test_events_expire_only_after_a_set_period_and_do_not_come_back(live):
    live.write("logs/both.csv", [("old", "t1-1", at(1)), ("new", "t1-1", at(6))])
    live.ok("ingest")

    live.configure(retention={"events_days": 2}).ok("clean")

    cells = [pq.ParquetFile(file).read()["cells"] for file in live.folder.glob("home/data/deliveries/**/*.parquet")]
    assert min(dict(row)["time"] for column in cells for row in column.to_pylist()) >= march(3)
    assert live.states() == {2: "expired", 3: "expired", 4: "complete"}
    live.write("logs/again.csv", taste_log([1], users=41))
    assert f"covers {march(3)} to {march(6)}" in live.configure({"missing": ["-"]}).ok("ingest").out
    assert ("new", "t1-1", at(6)) in live.events(6)


def test_a_home_of_a_newer_format_is_refused_by_every_command_and_left_alone(live):
    identity = live.config.storage.identity
    identity.write_text(json.dumps(json.loads(identity.read_text()) | {"format": 2}))
    before = live.stored()

    for command in ["status"], ["run", "--date", march(5)], ["clean"], ["rollback"], ["ingest"]:
        assert "written by a newer evenhand" in live.error(1, *command)
    assert live.stored() == before
