"""A home of each released format, made by the release that wrote it. Never make one anew."""

import tarfile
from pathlib import Path

import pytest

from projects import Project, march

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*.tar.xz"))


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
