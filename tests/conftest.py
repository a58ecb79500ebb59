import os

import pytest

os.environ.pop("MLFLOW_TRACKING_URI", None)  # tests never write to a developer's own registry
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# Quicker to start and on tiny data, though slower on long jobs.
os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1"
os.environ["OMP_NUM_THREADS"] = "1"  # threads only wait for each other when test processes share the cores

COSTLY = "shop", "kiosk", "spark_cluster", "kubernetes"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one process."""
    for item in items:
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
