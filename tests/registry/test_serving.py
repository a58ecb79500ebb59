"""The ways to use a champion give its published lists."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import requests

from evenhand.pipeline.results import Evaluation
from evenhand.registry.client import open_registry
from projects import SMALL, at, taste_log
from servers import free_port, listening_beyond_loopback, running, until


def test_mlflow_serves_the_champion_over_http_with_a_length_and_exclusions(shop, tmp_path):
    port, history, published = free_port(), shop.histories()["u7"], shop.lists()["u7"]
    words = "models", "serve", f"--model-uri=models:/{shop.config.name}@champion", "--env-manager=local"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"MLFLOW_TRACKING_URI": shop.mlflow().tracking_uri, "PATH": path}
    command = [sys.executable, "-m", "mlflow", *words, "--host=127.0.0.1", f"--port={port}"]

    def ask(*rows, **params):
        return requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows, "params": params})

    with running(command, tmp_path / "log", env=settings, cwd=tmp_path) as server:
        until(lambda: requests.get(f"http://127.0.0.1:{port}/ping").ok, 120, tmp_path / "log")
        plain = ask({"history": history}, {"history": []})
        shaped = ask({"history": history, "exclude": published[:2]}, {"history": history, "exclude": []}, k=3)
        timed = [
            ask({"history": ["t0-1", "t4-1"][::way], "times": [time] * 2})
            for time in (5, "2026-03-01T10:00+01:00")
            for way in (1, -1)
        ]
        mistimed = [
            ask({"history": history[:2], "times": times}) for times in ([1], ["soon", "later"], [1, "2"], [1, 10**30])
        ]
        refused = ask({"history": history}, k=10**6), ask(*[{"history": []}] * 1001, k=10_000)
        assert not listening_beyond_loopback(psutil.Process(server.pid))

    fallback = [row["item_id"] for row in shop.rows("fallback")]
    assert [row["items"] for row in plain.json()["predictions"]] == [published, fallback]
    assert [row["items"] for row in shaped.json()["predictions"]] == [published[2:5], published[:3]]
    assert len({tuple(answer.json()["predictions"][0]["items"]) for answer in timed}) == 1
    assert [(answer.status_code, "`times` must" in answer.text) for answer in mistimed] == [(400, True)] * 4
    assert [answer.status_code for answer in refused] == [400, 400]
    assert "from 1 to 10,000" in refused[0].text
    assert "Split this one" in refused[1].text


def test_recommend_shows_a_list_beside_its_history(shop):
    history, published = shop.histories()["u7"], shop.lists()["u7"]

    by_user = shop.ok("recommend", "--user", "u7", "--k", 4).out
    by_history = shop.ok("recommend", "--history", *history, "--k", 4).out

    assert by_user == by_history
    rows = [line.split() for line in by_user.splitlines()[-4:]]
    assert [(row[0], row[4]) for row in rows] == list(zip(history[::-1], published[:4], strict=False))
    assert all(row[5] == f"{row[4][1]}," for row in rows)  # its taste
    assert "suits the history" in by_user
    assert "the list for everyone else" in shop.ok("recommend", "--user", "nobody").out
    assert "x  (unknown to the model)" in shop.ok("recommend", "--history", "x").out


def products(project, rows):
    project.ok("export", "item-vectors", "--out", project.folder / "items.parquet")
    items = pd.read_parquet(project.folder / "items.parquet").set_index("item_id")["vector"]
    users = {row["user_id"]: json.loads(row["vector"]) for row in project.rows("user-vectors")}
    return [items[row["item_id"]] @ users[row["user_id"]] for row in rows]


def test_without_a_blend_the_products_of_exported_vectors_are_the_served_scores(shop_copy):
    shop_copy.configure(models=[{"recipe": "auto", "blend": False, **SMALL}], baselines=["popular"]).run(6)

    rows = shop_copy.rows("candidates")[:500]

    assert list(shop_copy.result(6, Evaluation).models) == ["auto", "popular"]
    np.testing.assert_allclose(products(shop_copy, rows), [float(row["score"]) for row in rows], atol=1e-4)


def test_a_blends_vectors_are_its_towers_under_a_correction_of_their_own(shop):
    items, users = (
        {row[key]: json.loads(row["vector"]) for row in shop.rows(what, "--model", "auto")}
        for what, key in [("item-vectors", "item_id"), ("user-vectors", "user_id")]
    )
    strength = shop.result(5, Evaluation).models["auto"].vector_correction.strength

    best = sorted(items, key=lambda item: -np.dot(items[item], users["u7"]))[:10]

    assert {item[:2] for item in best} == {"t1"}
    assert (max(abs(vector[-1]) for vector in items.values()) == 0) == (strength == 1)


def test_ids_stay_as_written_old_clicks_give_a_history_and_a_large_catalogue_gets_an_index(project):
    odd = ["007", "7", "1e5", "9007199254740993", "=1+1"]
    away = [("away", item, at(1, hour)) for hour, item in enumerate(["gone", "t3-0", "t3-1", "t3-2"])]
    project.write("logs/a.csv", [*away, *taste_log([4, 5, 6], users=600), *((item, item, at(5)) for item in odd)])
    items = [(f"t{n % 6}-{n // 6}", n % 6, n % 97, "2026-01-01") for n in range(3000)]
    project.write("items.csv", [*items, *((item, 9, 9, "") for item in odd)], ("id", "taste", "maker", "from"))
    project.configure(
        window_days=3,
        history_days=9,
        items={"path": "items.csv", "id": "id", "features": ["taste", "maker"], "available_from": "from"},
        candidates={"k": 10, "index_from": 1000},
        models=[{"recipe": "auto", **SMALL}],
        gate={"fixed": {"model": "auto", "strength": 0.5}},
    ).run(6)

    lists, histories = {}, {}
    for what, found in ("candidates", lists), ("sequences", histories):  # only Parquet keeps a formula as it is
        project.ok("export", what, "--out", project.folder / "out.parquet")
        found |= pd.read_parquet(project.folder / "out.parquet").groupby("user_id")["item_id"].agg(list).to_dict()

    assert project.histories().keys() == histories.keys() - {"=1+1"} | {"'=1+1"}
    assert histories["away"] == ["gone", "t3-0", "t3-1", "t3-2"]
    assert sum(item.startswith("t3-") for item in {*lists["away"]} - {*histories["away"]}) >= 8
    assert "gone" not in {row["item_id"] for row in project.rows("popularity")}
    assert all(histories[item] == [item] and item not in lists[item] for item in odd)
    assert project.served(*histories.values()) == [lists[user] for user in histories]
    with open_registry(project.config.name, project.config.storage) as registry:
        number = registry.champion()[0]
        assert registry.entry(number).metrics["index_recall"] >= 0.95
        everything = registry.as_served(number).predict(pd.DataFrame({"history": [["t0-0"]]}), {"k": 5000})
    assert {*odd} < {*everything["items"][0]}
    project.write("logs/late.csv", [("away", "t3-3", at(2))])
    assert "1 run(s) are stale" in project.ok("ingest").out
