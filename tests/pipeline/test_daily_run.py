"""What two days of runs leave behind."""

import json
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from evenhand.training.settings.presets import BASELINES
from projects import march


def test_the_run_ends_with_a_table_a_verdict_and_its_reason(shop):
    first, second = shop.outputs.values()

    assert all(name in first for name in ("auto", "sampled-softmax", "popular", "Verdict:", "Reason:"))
    assert "no champion from an earlier day" in " ".join(first.split())
    assert "incumbent (" in second


def test_status_names_the_champion_and_each_runs_models(shop):
    status = shop.status()

    assert [(run["date"], run["state"], run["evidence"]) for run in status["runs"]] == [
        (march(day), "complete", "clicks") for day in (4, 5)
    ]
    (winner,) = (model for model in status["runs"][1]["models"] if model["verdict"] in ("accepted", "kept"))
    assert status["champion"] == {"version": winner["version"], "date": march(5), "recipe": winner["recipe"]}
    first = {model["recipe"]: model for model in status["runs"][0]["models"]}
    assert (
        first["auto"]["metrics"]["inverse_popularity_hit_rate"]
        > 2 * first["popular"]["metrics"]["inverse_popularity_hit_rate"]
    )
    assert f"Champion: version {winner['version']}" in shop.ok("status").out


def test_every_user_has_unseen_candidates_of_their_own_taste(shop):
    lists, histories = shop.lists(), shop.histories()

    assert lists.keys() == histories.keys() == {f"u{user}" for user in range(800)}
    assert all(len(set(items) - set(histories[user])) == 10 for user, items in lists.items())
    in_taste = [item.startswith(f"t{int(user[1:]) % 6}-") for user, items in lists.items() for item in items]
    assert sum(in_taste) / len(in_taste) > 0.85


def test_exports_have_the_documented_columns(shop, tmp_path):
    columns = {
        "events": "user_id item_id time positive",
        "sequences": "user_id position item_id time",
        "popularity": "item_id clicks impressions propensity",
        "mutual-information": "feature_a feature_b mi adjusted_mi",
        "candidates": "user_id item_id rank score model_version date",
        "fallback": "item_id rank score",
    }
    for what, names in columns.items():
        shop.ok("export", what, "--out", tmp_path / "out.parquet")
        table, rows = pq.read_table(tmp_path / "out.parquet"), shop.rows(what)
        assert table.column_names == list(rows[0]) == names.split()
        assert len(table) == len(rows)


def test_mlflow_has_each_recipes_parameters_loss_curve_metrics_and_verdict(shop):
    client = shop.mlflow()

    for model in shop.status()["runs"][0]["models"]:
        version = client.get_model_version(shop.config.name, model["version"])
        logged = client.get_run(version.run_id).data
        assert (version.tags["verdict"], version.tags["date"]) == (model["verdict"], march(4))
        assert (logged.params["recipe"], float(logged.params["strength"])) == (model["recipe"], model["strength"])
        assert {name: logged.metrics[name] for name in model["metrics"]} == pytest.approx(model["metrics"])
        rates = [f"{kind}_hit_rate" for kind in ("logged", "inverse_popularity", "head", "torso", "tail")]
        for name in *rates, "hit_rate", "recall", "ndcg", "mrr", "coverage", "gini", "average_popularity":
            assert logged.metrics[f"{name}_low"] <= logged.metrics[name] <= logged.metrics[f"{name}_high"]
        assert {
            "cold_events",
            "inverse_popularity_hit_rate_effective_users",
            "bucket_3_list_share",
        } <= logged.metrics.keys()
        assert (len(client.get_metric_history(version.run_id, "loss")) > 20) == (model["recipe"] not in BASELINES)


SERVE = """
import json, sys
import mlflow, pandas as pd
sys.modules.update(evenhand=None, pyspark=None)
answer = mlflow.pyfunc.load_model(sys.argv[1]).predict(pd.DataFrame(json.load(sys.stdin)))
print(answer.to_json(orient="records"))
"""


def test_the_champion_serves_the_published_lists_without_evenhand_spark_or_pickle(shop, tmp_path):
    histories, client = shop.histories(), shop.mlflow()
    request = {"user_id": [*histories, "new", "odd"], "history": [*histories.values(), [], ["unknown"]]}

    served = subprocess.run(
        [sys.executable, "-c", SERVE, f"models:/{shop.config.name}@champion"],
        input=json.dumps(request),
        env=os.environ | {"MLFLOW_TRACKING_URI": client.tracking_uri},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert served.returncode == 0, served.stderr
    *known, new, odd = (row["items"] for row in json.loads(served.stdout))
    assert dict(zip(histories, known, strict=True)) == shop.lists()
    assert new == odd == [row["item_id"] for row in shop.rows("fallback")]
    assert not list(shop.config.storage.mlflow_artifacts.rglob("*.p*kl*"))
