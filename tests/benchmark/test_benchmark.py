import csv
import json
import math
from collections import Counter, defaultdict

import pytest
import torch

from evenhand.benchmark.splitting import write_split
from evenhand.benchmark.trial import Rules, run_trial
from evenhand.pipeline.results import TrainedModel
from evenhand.training.devices import default_device
from evenhand.training.settings.recipe import RecipeSettings
from projects import SMALL, Project, at, march, taste_log, with_impressions

RULES, CPU = Rules(10, True, 0.8), torch.device("cpu")
LOG = taste_log(range(1, 5), users=200)


def by_user(rows):
    clicks = defaultdict(list)
    for user, item, _ in sorted(rows, key=lambda row: row[2]):
        clicks[user].append(item)
    return clicks


def benchmark(project, model, *words):
    out = project.folder / "out.csv"
    result = json.loads(project.ok("benchmark", "--model", model, "--json", "--out", out, *words).out)
    lists = defaultdict(list)
    with out.open() as stream:
        for row in csv.DictReader(stream):
            lists[row["user_id"]].append(row["item_id"])
    return result, lists


@pytest.fixture(scope="module")
def left_out(tmp_path_factory, spark):
    project = Project(tmp_path_factory.mktemp("benchmark"))
    project.write("logs/a.csv", [*LOG, ("once", "t0-0", at(1))])
    return project, *benchmark(project, "auto", "--k", 5)


def test_leave_one_out_scores_each_users_last_click_and_leaves_the_home_alone(left_out):
    project, result, lists = left_out
    clicks = by_user(LOG)

    ranks = [lists[user].index(items[-1]) + 1 for user, items in clicks.items() if items[-1] in lists[user]]

    assert result["users"] == 200
    assert result["hit_rate"] == result["recall"] == pytest.approx(len(ranks) / 200)
    assert result["ndcg"] == pytest.approx(sum(1 / math.log2(rank + 1) for rank in ranks) / 200)
    assert result["hit_rate"] > 2 * 5 / 240  # twice chance
    assert min(result["coverage"], result["train_seconds"]) > 0
    assert all(len(set(lists[user]) - set(items[:-1])) == 5 for user, items in clicks.items())
    assert len(lists["once"]) == 5
    assert not project.config.storage.root.exists()


def test_other_test_items_change_no_list(left_out, project):
    last = {user: time for user, _, time in sorted(LOG, key=lambda row: row[2])}
    changed = [(user, "never-seen" if time == last[user] else item, time) for user, item, time in LOG]
    project.write("logs/a.csv", [*changed, ("once", "t0-0", at(1))])

    result, lists = benchmark(project, "auto", "--k", 5)

    assert lists == left_out[2]
    assert (result["hit_rate"], result["validation_ndcg"]) == (0, left_out[1]["validation_ndcg"])


def test_a_test_file_and_a_pool_need_no_times_and_are_not_trained_on(project):
    project.write("logs/train.csv", [(f"u{n}", item) for n, item in enumerate("aaaabbbccd")], ("user", "item"))
    test = project.write(
        "logs/test.csv", [("u0", "d"), ("u0", "z"), *((f"new{n}", "d") for n in range(9))], ("user", "item")
    )
    pool = project.write("pool.csv", [("d",), ("c",), ("a",), ("z",)], ("item_id",))
    del project.settings["events"]["time"]

    assert "`events.time` is missing" in project.configure().error(2, "benchmark", "--model", "popular")
    result, lists = benchmark(project, "popular", "--test", test, "--pool", pool, "--k", 2)

    assert (lists["u0"], lists["new0"]) == (["c", "d"], ["a", "c"])
    assert (result["hit_rate"], result["recall"], result["coverage"]) == pytest.approx((0.1, 0.05, 0.75))
    assert result["half_life_hours"] is None


def test_unclicked_test_rows_are_no_targets_and_give_the_auc(project):
    header = ("user", "item", "time", "clicked")
    project.write("logs/a.csv", with_impressions(LOG), header)
    rows = with_impressions(taste_log([5], users=200), seed=1)
    test = project.write("test.csv", rows, header)
    model = {"recipe": "ranknet", **SMALL, "negatives": "pairs"}
    project.configure({"outcome": {"column": "clicked", "positive": [1]}}, models=[model])

    result, _ = benchmark(project, "ranknet", "--test", test)

    assert result["events"] == len(Counter(row[:2] for row in rows if row[3]))
    assert 0.7 < result["auc"] < 0.95


def test_early_stopping_ends_an_overfitting_run_and_keeps_its_best_weights(left_out, tmp_path, caplog):
    split = write_split(left_out[0].config, tmp_path, None, None, [])
    settings = RecipeSettings.model_validate({"recipe": "sampled-softmax", **SMALL, "epochs": 100, "width": 32})

    with caplog.at_level("INFO", "evenhand"):
        trial = run_trial(split, settings, RULES, default_device())

    checks = [record.args[1:] for record in caplog.records if "validation NDCG" in record.msg]
    assert (trial.validation_ndcg, trial.epochs) == checks[-3]
    assert trial.validation_ndcg > max(checks[-2:])[0]
    assert checks[-1][1] < 100
    clicks = by_user(LOG)
    for row in split.table("validation").to_pylist():
        assert (row["history"], row["targets"]) == (clicks[row["user_id"]][:-2], clicks[row["user_id"]][-2:-1])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--model", "mp2"], "events.outcome is not set"),
        (["--model", "ssl-cfm"], "items.features lists none"),
        (["--model", "sasrek"], "did you mean `sasrec`?"),
        (["--model", "mine:Recipe"], "needs a Python module `mine`"),
        (["--model", "auto", "--test", "absent.csv"], "absent.csv is not a file"),
        (["--model", "auto", "--out", "lists.txt"], ".csv or .parquet"),
    ],
)
def test_a_wrong_call_is_refused_before_the_log_is_read(tmp_path, words, expected):
    assert expected in Project(tmp_path).error(2, "benchmark", *words)


def test_auto_learns_from_impressions_where_the_daily_run_does(project):
    project.write(
        "logs/a.csv", with_impressions(taste_log(range(1, 5), users=900)), ("user", "item", "time", "clicked")
    )
    entry = {"recipe": "auto", "width": 8, "history": 4, "epochs": 1}
    project.configure({"outcome": {"column": "clicked", "positive": [1]}}, models=[entry]).run(4, "--data-only")
    project.ok("step", "train", "--model", "auto", "--date", march(4))
    auto = project.config.model("auto")
    test = project.write("test.csv", taste_log([5], users=50))

    trial = run_trial(write_split(project.config, project.folder / "split", test, None, [auto]), auto, RULES, CPU)

    assert trial.model.settings.loss.kind == "pointwise"
    assert trial.model.settings.model_dump() == project.result(4, TrainedModel, "auto").settings.model_dump()
    assert trial.split.table("validation")["impressions"].to_pylist()[0][0] <= 1 / 10


def test_unreadable_rows_are_treated_as_the_daily_run_treats_them(project):
    project.write("logs/a.csv", LOG)
    project.write("logs/b.csv", [("u0", "t0-0", "noon")])
    assert "b.csv has no readable row" in project.error(1, "benchmark", "--model", "popular")

    project.write("logs/b.csv", [*LOG[:1], *[("u0", "t0-0", "noon")] * 40])
    assert "2.4% of the rows are unreadable" in project.error(1, "benchmark", "--model", "popular")
