import pytest

from projects import Project, taste_log


@pytest.fixture(scope="session")
def kiosk(tmp_path_factory, spark):
    """Read only: a small log of March 1 to 6, a file a day, and the runs for the 2nd to the 4th."""
    project = Project(tmp_path_factory.mktemp("kiosk") / "a kiosk").configure(window_days=2)
    for day in range(1, 7):
        project.write(f"logs/{day}.csv", taste_log([day], users=40))
    project.ok("backfill", "--from", "2026-03-02", "--to", "2026-03-04")
    return project


@pytest.fixture
def live(kiosk, tmp_path):
    return kiosk.copied_to(tmp_path / "copy")
