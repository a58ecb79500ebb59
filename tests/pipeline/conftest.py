import pytest

from projects import SMALL, Project, taste_log


@pytest.fixture(scope="session")
def shop(tmp_path_factory, spark):
    """Read only: a log of March 1 to 7 with enough users to judge on, and the runs for the 4th and the 5th."""
    project = Project(tmp_path_factory.mktemp("shop") / "it's a {{ shop }} 100%")
    project.write("logs/clicks.csv", taste_log(range(1, 8), users=800))
    project.write(
        "items.csv",
        [(f"t{taste}-{n}", taste, n % 4) for taste in range(6) for n in range(40)],
        ("id", "taste", "$size<b>$"),
    )
    project.configure(
        name="it's a <b> shop {{ x }}",
        items={"path": "items.csv", "id": "id", "features": ["taste", "$size<b>$"]},
        models=[{"recipe": recipe, **SMALL} for recipe in ("auto", "sampled-softmax")],
    )
    project.outputs = {day: project.run(day).out for day in (4, 5)}
    return project


@pytest.fixture
def shop_copy(shop, tmp_path):
    copy = shop.copied_to(tmp_path / "copy")
    copy.ok("ingest")  # copying has changed the files' stamps
    return copy
