"""Who holds the alias, and whose candidates are published."""

import json
import socket
from datetime import date

from evenhand.pipeline.results import Registration
from evenhand.pipeline.run import Run
from projects import SMALL, Project, march, taste_log


def models_of(project, day):
    (run,) = (run for run in project.status()["runs"] if run["date"] == march(day))
    return {model["name"]: model for model in run["models"]}


def test_a_poor_challenger_loses_and_the_incumbent_is_registered_anew_with_the_days_items(shop_copy):
    before = shop_copy.status()["champion"]
    shop_copy.write("logs/new.csv", [(f"u{user}", "t0-new", f"{march(6)}T23:00:00Z") for user in range(0, 180, 6)])
    shop_copy.configure(models=[{"recipe": "clrec-queue", **SMALL, "learning_rate": 1e-9, "width": 2}])

    outcome = shop_copy.run(6)

    incumbent = models_of(shop_copy, 6)["incumbent"]
    assert f"registered again as version {incumbent['version']}." in " ".join(outcome.out.split())
    assert incumbent["verdict"] == "kept"
    assert shop_copy.status()["champion"] == {
        "version": incumbent["version"],
        "date": march(6),
        "recipe": before["recipe"],
    }
    assert incumbent["version"] > before["version"]
    assert any("t0-new" in items for items in shop_copy.lists().values())


def test_an_earlier_day_is_registered_and_evaluated_and_leaves_production_alone(shop_copy):
    before = shop_copy.status()["champion"], shop_copy.exported("candidates")

    assert "is not promoted" in shop_copy.run(3).out

    assert models_of(shop_copy, 3)["auto"]["version"] > before[0]["version"]
    assert (shop_copy.status()["champion"], shop_copy.exported("candidates")) == before


def test_readers_follow_an_alias_that_a_person_moved_and_a_rerun_does_not_move_it_back(shop_copy):
    popular = models_of(shop_copy, 4)["popular"]["version"]

    shop_copy.mlflow().set_registered_model_alias(shop_copy.config.name, "champion", popular)
    shop_copy.run(5)

    assert shop_copy.status()["champion"] == {"version": popular, "date": march(4), "recipe": "popular"}
    assert {(row["model_version"], row["date"]) for row in shop_copy.rows("candidates")} == {(str(popular), march(4))}
    assert shop_copy.lists() == shop_copy.lists("--date", march(4), "--model", "popular")


def test_promotion_fails_while_the_registry_is_down_and_can_be_retried(shop_copy, monkeypatch):
    before = shop_copy.status()["champion"]
    shop_copy.configure(gate={"tolerance": 0.5}).steps(5, "evaluate", "register", "candidates")

    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        assert "MLflow failed" in shop_copy.error(1, "step", "promote", "--date", march(5))
        assert "could not be confirmed" in shop_copy.ok("status").out

    assert shop_copy.status()["champion"] == before
    shop_copy.steps(5, "promote")
    assert shop_copy.status()["champion"]["version"] > before["version"]


def test_another_home_cannot_take_over_the_registered_model(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", shop.mlflow().tracking_uri)

    assert "was not made from the home" in Project(tmp_path).configure(name=shop.config.name).error(2, "status")


def test_a_log_of_one_day_gives_a_champion_and_thin_evidence_serves_each_days_fresh_model(project):
    project.write("logs/a.csv", taste_log([1, 2], users=30))
    project.write("logs/b.csv", [(f"new-{user}", item, time) for user, item, time in taste_log([3], users=30)])

    project.write("items.csv", [(f"t{taste}-{n}", taste) for taste in range(6) for n in range(40)], ("id", "taste"))
    project.configure(items={"path": "items.csv", "id": "id", "features": ["taste"]})

    first = " ".join(project.run(1).out.split())
    assert "0 of the users of its clicks were seen" in project.error(1, "run", "--date", march(3))
    project.ok("accept", "--date", march(3), "--reason", "only new users came")
    later = " ".join(project.run(3).out.split())

    assert "auto is taken by default" in first
    assert "too little evidence" in first
    assert "The freshly trained model is served" in later
    assert (models_of(project, 3)["auto"]["verdict"], project.champion()["date"]) == ("accepted", march(3))
    assert models_of(project, 1)["auto"]["strength"] == models_of(project, 3)["auto"]["strength"] == 0
    assert [run["evidence"] for run in project.status()["runs"]] == ["none", "none"]
    assert len(project.lists()) == 60
    assert project.rows("mutual-information") == []


def test_an_incumbent_whose_fine_tuning_fails_keeps_its_weights_and_holds_nothing_up(shop_copy):
    weights = shop_copy.config.storage.path(
        Run(shop_copy.config, date(2026, 3, 5)).result(Registration).version_of()[1].weights
    )
    description = json.loads((weights / "model.json").read_text())
    description["settings"]["learning_rate"] = 1e38
    (weights / "model.json").write_text(json.dumps(description))

    outcome = shop_copy.run(6)

    assert "the incumbent keeps its weights" in outcome.err
    assert shop_copy.status()["champion"]["date"] == march(6)
