"""A home of each released format, made by the release that wrote it. Never make one anew."""

import io
import json
import tarfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from evenhand.pipeline.results import TrainedModel
from projects import Project, march

FOLDER = Path(__file__).parents[1] / "fixtures"
FIXTURES = sorted(FOLDER.glob("format-*.tar.xz"))


@pytest.mark.parametrize("archive", FIXTURES, ids=lambda archive: archive.name)
def test_an_old_home_opens_whole_and_goes_on(archive, tmp_path, spark):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    project, published = Project(tmp_path), (tmp_path / "candidates.csv").read_text()

    assert project.states() == {2: "stale", 3: "stale"}  # a user was forgotten
    assert [move["action"] for move in project.history()] == ["run", "run", "blocklist"]
    assert project.exported("candidates") == published
    assert project.served(project.histories()["u1"]) == [project.lists()["u1"]]
    project.ok("rollback")
    project.ok("unpin")
    project.run(4)  # its events were delivered to that home, and their file is gone
    assert project.champion()["date"] == march(4)
    assert "u0" not in project.lists()  # forgotten
    assert not any("t0-0" in items for items in project.lists().values())  # blocked


def test_a_home_with_a_warm_start_a_blocked_item_and_an_own_recipe_gives_the_same_results(tmp_path, spark):
    """The archive holds what its release exported: as it stands, after the next day, and after a rollback."""
    with tarfile.open(FOLDER / "own-recipe-format-1.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    settings = json.loads((tmp_path / "evenhand.yaml").read_text())
    project, recipe = Project(tmp_path).configure(**settings), tmp_path / "released_recipes.py"
    hidden = recipe.rename(tmp_path / "hidden")  # so that only the source stored with the weights can serve

    exports = sorted((tmp_path / "exports").glob("*.csv"))
    assert len(exports) == 9
    for export in exports:
        assert_same_rows(project.exported(export.stem), export)
    hidden.rename(recipe)
    project.ok("clean")
    project.run(4)
    assert project.result(4, TrainedModel, "own").began_from.day == date(2026, 3, 3)
    # The same lists. Their scores differ a little, as that release counted every repeated click in the prior.
    assert_same_rows(project.exported("candidates"), tmp_path / "next-day.csv", tolerance=0.05)
    assert project.served(project.histories()["u1"]) == [project.lists()["u1"]]
    project.ok("rollback")
    assert_same_rows(project.exported("candidates"), tmp_path / "rolled-back.csv")
    assert not any("t0-0" in items for items in project.lists().values())


def assert_same_rows(text, file, tolerance=1e-4):
    """Scores and vectors may differ in their last digits on another processor, and nothing else may."""
    found, expected = (pd.read_csv(source) for source in (io.StringIO(text), file))
    if "vector" in expected:
        found, expected = (
            pd.DataFrame(rows.pop("vector").map(json.loads).tolist(), rows.iloc[:, 0]) for rows in (found, expected)
        )
    pd.testing.assert_frame_equal(found, expected, atol=tolerance)
