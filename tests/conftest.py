import os

import pytest

os.environ.pop("MLFLOW_TRACKING_URI", None)  # tests never write to a developer's own registry
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# Quicker to start and on tiny data, though slower on long jobs.
os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1"
os.environ["OMP_NUM_THREADS"] = "1"  # threads only wait for each other when test processes share the cores

COSTLY = "shop", "kiosk", "market", "spark_cluster", "kubernetes"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process. Those that need no Spark are fast."""
    for item in items:
        if "spark" not in item.fixturenames and "services" not in item.path.parts:
            item.add_marker(pytest.mark.fast)
        item.add_marker(
            pytest.mark.xdist_group(next((name for name in COSTLY if name in item.fixturenames), item.path.stem))
        )


@pytest.fixture(scope="session")
def spark():
    from evenhand.spark_jobs.session import session as start
    from evenhand.spark_jobs.settings import SparkSettings

    session = start(SparkSettings())
    session.conf.set("spark.sql.shuffle.partitions", "2")
    session.conf.set("spark.sql.codegen.wholeStage", "false")  # compiling costs more than it saves on tiny data
    return session


@pytest.fixture
def project(tmp_path, spark):
    from projects import Project

    return Project(tmp_path)


@pytest.fixture(scope="session")
def shop(tmp_path_factory, spark):
    """Read only: a log of March 1 to 7 with enough users to judge on, and the runs for the 4th and the 5th."""
    from projects import SMALL, Project, taste_log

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


@pytest.fixture(scope="session")
def kiosk(tmp_path_factory, spark):
    """Read only: a small log of March 1 to 6, a file a day, and the runs for the 2nd to the 4th."""
    from projects import Project, taste_log

    project = Project(tmp_path_factory.mktemp("kiosk") / "a kiosk").configure(window_days=2)
    for day in range(1, 7):
        project.write(f"logs/{day}.csv", taste_log([day], users=40))
    project.ok("backfill", "--from", "2026-03-02", "--to", "2026-03-04")
    return project


@pytest.fixture
def live(kiosk, tmp_path):
    return kiosk.copied_to(tmp_path / "copy")
