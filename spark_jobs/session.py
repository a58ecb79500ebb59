"""The Spark session, and reading and writing Parquet through it."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from .errors import JavaError

INSTALL_JAVA = (
    "Install Java 17 or 21 (Debian or Ubuntu: `sudo apt install default-jre-headless`; "
    "macOS: `brew install openjdk@17`), and put it on PATH or set JAVA_HOME."
)


def local_session() -> SparkSession:
    """This process's session, started on first use. It listens on loopback only."""
    if session := SparkSession.getActiveSession():
        return session
    java_home = os.environ.get("JAVA_HOME")
    java = str(Path(java_home, "bin", "java")) if java_home else "java"
    if not shutil.which(java):
        raise JavaError(f"Spark needs Java, and `{java}` was not found. {INSTALL_JAVA}")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    log_settings = Path(__file__).with_name("log4j2.properties").as_uri()
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={log_settings} -XX:+UseParallelGC",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 4 * (os.cpu_count() or 1),
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": False,
    }
    try:
        return SparkSession.builder.master("local[*]").appName("evenhand").config(map=settings).getOrCreate()
    except PySparkRuntimeError as error:
        raise JavaError(f"Spark could not start on `{java}`. {INSTALL_JAVA}") from error


def read_parquet(spark: SparkSession, paths: Iterable[Path], schema: str | None = None) -> DataFrame:
    """Read files or folders by their literal names, which Spark would otherwise take as patterns."""
    literal = [re.sub(r"([\\*?\[\]{}])", r"\\\1", str(path)) for path in paths]
    if schema is None:
        return spark.read.parquet(*literal)
    return spark.read.schema(schema).parquet(*literal)


def write_sorted(frame: DataFrame, folder: Path, *keys: str) -> None:
    """Write a small table as one file whose rows do not depend on how the work was partitioned."""
    frame.repartition(1).sortWithinPartitions(*keys).write.parquet(str(folder))


@contextmanager
def cached(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.cache()
    finally:
        frame.unpersist()
