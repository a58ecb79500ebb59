"""Whole runs on a shop whose customers buy the same few things again, a basket at a time."""

import numpy as np
import pandas as pd
import pytest

from evenhand.pipeline.results import Evaluation, Registration, RunReport
from evenhand.registry.client import open_registry
from evenhand.training.settings.evidence import LOGGED
from projects import SMALL, Project, at

BASELINES = ["popular", "co-visits", "repeats"]


def baskets(days, users=500):
    """Each has three of the customer's five usual items, a whim, and one of the favourites of their taste."""
    rng, rows = np.random.default_rng(0), []
    usual = [[f"t{rng.integers(6)}-{rng.integers(60)}" for _ in range(5)] for _ in range(users)]
    for day in days:
        for user in range(users):
            items = [*rng.choice(usual[user], 3, replace=False), f"t{rng.integers(6)}-{rng.integers(60)}"]
            items.append(f"t{user % 6}-{int(60 * rng.random() ** 5)}")
            rows += [(f"u{user}", item, at(day)) for item in items]
    return rows


@pytest.fixture(scope="module")
def grocer(tmp_path_factory, spark):
    project = Project(tmp_path_factory.mktemp("grocer")).configure(candidates={"k": 10, "exclude_seen": False})
    project.write("logs/a.csv", baskets(range(1, 7)))
    project.output = project.run(5).out
    return project


def test_the_blend_is_published_ahead_of_every_baseline_and_all_are_on_record(grocer):
    evaluation, versions = grocer.result(5, Evaluation), grocer.result(5, Registration).versions
    rates = {name: model.metrics[LOGGED] for name, model in evaluation.models.items()}
    page = grocer.result(5, RunReport).html.read_text()

    assert evaluation.winner == "auto"
    assert rates["auto"] > rates["repeats"] > rates["co-visits"] > rates["popular"]
    assert evaluation.models["auto"].metrics["member_repeats_hit_share"] > 0.5
    assert "What each member contributes to auto" in page
    for name in BASELINES:
        run = grocer.mlflow().get_run(grocer.mlflow().get_model_version("shop", versions[name].number).run_id)
        assert run.data.metrics[LOGGED] == rates[name]
        assert f"\n{name} " in grocer.output
        assert f"<td>{name}</td>" in page


def test_a_request_with_times_gets_the_batchs_list_in_whatever_order_its_baskets_come(grocer):
    clicks = pd.DataFrame(grocer.rows("sequences")).sample(frac=1, random_state=0).sort_values("time", kind="stable")
    request = clicks.groupby("user_id").agg(history=("item_id", list), times=("time", list))
    with open_registry("shop", grocer.config.storage) as registry:
        served = registry.as_served(registry.champion()[0])

    assert served.predict(request)["items"].to_dict() == grocer.lists()


def test_recommend_says_why_each_item_is_there(grocer):
    own = set(grocer.histories()["u7"])

    def reasons(*words):
        rows = [line.split(None, 4) for line in grocer.ok("recommend", "--user", "u7", *words).out.splitlines()[4:]]
        return {row[2]: row[4] for row in rows}

    assert {item for item, why in reasons().items() if why == "clicked before"} <= own
    assert "clicked before" in reasons().values()
    assert {why.removeprefix("often clicked with ") for why in reasons("--model", "co-visits").values()} <= own


def test_towers_alone_lose_to_a_baseline_and_their_vectors_can_still_be_exported(grocer, tmp_path):
    project = grocer.copied_to(tmp_path / "copy").configure(models=[{"recipe": "sampled-softmax", **SMALL}])
    project.run(4)
    project.ok("promote", project.result(4, Registration).version_of()[0])

    outcome = project.ok("export", "item-vectors", "--out", tmp_path / "items.parquet")

    assert project.result(4, Evaluation).winner == "repeats"
    assert "These are from sampled-softmax" in outcome.err
    assert "no user vectors" in project.error(
        2, "export", "item-vectors", "--model", "repeats", "--out", tmp_path / "a.csv"
    )
