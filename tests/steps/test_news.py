"""A log whose items are popular for two days."""

from datetime import date

import numpy as np

from evenhand.pipeline.results import Evaluation, Popularity
from evenhand.pipeline.run import Run
from evenhand.training.data.item_tables import ItemTables
from projects import SMALL, Project, at


def news_log(days, users=900):
    """Each user reads their own topic: two of the ten articles of yesterday, and one of today's."""
    rng = np.random.default_rng(0)
    return [
        (f"u{user}", f"d{written}-t{user % 6}-{rng.integers(10)}", at(day, 24 * rng.random()))
        for day in days
        for user in range(users)
        for written in (day - 1, day - 1, day)
    ]


def test_a_new_model_is_evaluated_better_for_ending_on_the_last_day(tmp_path, spark, monkeypatch):
    # The rate is so low that one pass leaves yesterday's articles half learned, as it does on a real news site.
    entry = {"recipe": "auto", "blend": False, **SMALL, "epochs": 1, "catch_up_epochs": 5, "learning_rate": 0.002}
    project = Project(tmp_path / "news").configure(models=[entry], baselines=["popular"])
    project.write("logs/clicks.csv", news_log(range(1, 6)))
    project.run(5, "--data-only")
    shuffled = project.copied_to(tmp_path / "shuffled")

    def hit_rate(home):
        home.steps(5, "train", "evaluate")
        return Run(home.config, date(2026, 3, 5)).result(Evaluation).models["auto"].metrics["logged_hit_rate"]

    with_pass = hit_rate(project)
    monkeypatch.setattr("evenhand.training.data.item_tables.QUICK", 2)

    assert with_pass > 1.5 * hit_rate(shuffled)


def test_a_shop_whose_popularity_stands_still_is_spared_that_pass(shop):
    tables = ItemTables(shop.result(5, Popularity).daily, None)

    assert tables.day_to_end_on(date(2026, 3, 4)) is None
