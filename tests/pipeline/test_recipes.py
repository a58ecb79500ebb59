"""Every recipe through MLflow, and recipes of each kind through a day's run."""

import json
import shutil
import subprocess
import sys

import mlflow
import pandas as pd
import pyarrow as pa
import pytest

import contract
import planted
from evenhand.pipeline.results import Evaluation
from evenhand.registry.packaging import package
from evenhand.training.data.queries import Request
from projects import SMALL, Project, march, taste_log, with_impressions

REQUEST = {"history": [[], ["t1-1"], ["t2-1", "unknown", "t3-3"], ["t0-0"]], "user_id": ["u0", "u1", "u2", "new"]}
OWN = {"recipe": "shop_recipes:Hinge", "options": {"margin": 5}}


@pytest.mark.parametrize("name", contract.ENTRIES)
def test_a_recipe_gives_the_same_lists_after_a_round_trip_through_mlflow(tmp_path, name):
    retriever = planted.retriever_of(contract.trained(tmp_path, name, epochs=1, batch_size=256))

    served = mlflow.pyfunc.load_model(str(package(retriever, tmp_path))).predict(pd.DataFrame(REQUEST))

    assert served.to_dict("list") == retriever.recommend(Request(*map(pa.array, REQUEST.values()))).to_pydict()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, spark):
    project = Project(tmp_path_factory.mktemp("mixed"))
    project.write(
        "logs/a.csv", with_impressions(taste_log(range(1, 6), users=600)), ("user", "item", "time", "clicked")
    )
    items = [(f"t{taste}-{n}", taste, taste % 2, n % 4) for taste in range(6) for n in range(40)]
    project.write("items.csv", items, ("id", "taste", "aisle", "size"))
    shutil.copy(contract.OWN_SOURCE, project.folder / "shop_recipes.py")
    small = {key: value for key, value in SMALL.items() if key != "negatives"}
    entries = [
        {"recipe": "bpr"},
        {"recipe": "mp2"},
        {"recipe": "multi-clrec", "tasks": ["ssl-cfm"]},
        {"recipe": "sasrec"},
        OWN,
    ]
    project.configure(
        {"outcome": {"column": "clicked", "positive": [1]}},
        items={"path": "items.csv", "id": "id", "features": ["taste", "aisle", "size"]},
        models=[entry | small for entry in entries],
    )
    project.run(4)
    return project


@pytest.fixture
def mixed_copy(mixed, tmp_path):
    return mixed.copied_to(tmp_path / "copy")


def test_each_is_trained_evaluated_registered_and_given_candidates(mixed):
    models = {model["name"]: model for model in mixed.status()["runs"][0]["models"]}

    assert list(models) == ["bpr", "mp2", "multi-clrec", "sasrec", "hinge", "popular", "co-visits", "repeats"]
    for name in models.keys() - {"popular"}:
        lists = mixed.lists("--model", name)
        in_taste = [item.startswith(f"t{int(user[1:]) % 6}-") for user, items in lists.items() for item in items]
        assert sum(in_taste) / len(in_taste) > 0.6, name
        assert "ndcg" in models[name]["metrics"]
    client = mixed.mlflow()
    params = client.get_run(client.get_model_version("shop", models["multi-clrec"]["version"]).run_id).data.params
    assert (params["encoder.count"], params["tasks.ssl-cfm.weight"]) == ("2", "0.3")


SERVE = """
import json, sys
import mlflow, pandas as pd
sys.modules.update(evenhand=None, shop_recipes=None)
mlflow.set_tracking_uri(sys.argv[1])
print(json.dumps(mlflow.pyfunc.load_model(sys.argv[2]).predict(pd.DataFrame({"history": [sys.argv[3:]]}))["items"][0]))
"""


def test_a_users_own_recipe_is_served_without_its_module(mixed, tmp_path):
    version = mixed.rows("candidates", "--model", "hinge")[0]["model_version"]
    words = mixed.mlflow().tracking_uri, f"models:/shop/{version}", *mixed.histories()["u7"]

    served = subprocess.run([sys.executable, "-c", SERVE, *words], cwd=tmp_path, capture_output=True, text=True)

    assert served.returncode == 0, served.stderr
    assert json.loads(served.stdout) == mixed.lists("--model", "hinge")["u7"]


def test_similar_users_share_a_taste_and_popular_has_none(mixed, tmp_path):
    rows = mixed.rows("similar-users", "--model", "hinge")

    assert list(rows[0]) == ["user_id", "similar_user_id", "rank", "score"]
    assert len(rows) == 600 * 10
    assert all(row["user_id"] != row["similar_user_id"] for row in rows)
    assert sum(int(row["user_id"][1:]) % 6 == int(row["similar_user_id"][1:]) % 6 for row in rows) > 0.9 * len(rows)
    assert "no user vectors" in mixed.error(
        2, "export", "similar-users", "--model", "popular", "--out", tmp_path / "a.csv"
    )


def test_editing_a_users_recipe_retrains_that_model_alone_and_a_broken_one_is_named(mixed_copy, monkeypatch):
    file = mixed_copy.folder / "shop_recipes.py"
    monkeypatch.syspath_prepend(mixed_copy.folder)  # ahead of the original's, which this process has used
    file.write_text(file.read_text().replace("Hinge(Recipe)", "Hinge(Recip)"))
    message = mixed_copy.error(1, "step", "train", "--date", march(4))
    file.write_text(file.read_text().replace("Hinge(Recip)", "Hinge(Recipe)") + "# edited\n")

    progress = mixed_copy.ok("step", "train", "--date", march(4)).err

    assert "`shop_recipes:Hinge` cannot be imported: NameError" in message
    assert [line.split()[1] for line in progress.splitlines() if " done in " in line] == ["train.hinge"]


def test_an_incumbent_that_learns_from_pairs_is_measured_and_replaced_once_its_entry_has_gone(mixed_copy):
    bpr = mixed_copy.status()["runs"][0]["models"][0]["version"]
    mixed_copy.mlflow().set_registered_model_alias("shop", "champion", bpr)
    mixed_copy.configure(models=["popular"]).run(5, "--data-only")

    progress = mixed_copy.ok("step", "train", "--date", march(5)).err
    mixed_copy.steps(5, "evaluate")

    evaluation = mixed_copy.result(5, Evaluation)
    assert "only its prior is updated" in progress
    assert (evaluation.models["incumbent"].recipe, evaluation.winner) == ("bpr", "co-visits")
    assert "its recipe, bpr, is not listed" in evaluation.reason
