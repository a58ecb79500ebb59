"""The Spark session, and reading and writing Parquet through it."""

import logging
import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession

from .errors import JavaError, cause_of
from .settings import SparkSettings

ROWS_PER_FILE = 5_000_000
# Results depend on these, so no setting of the user's or the cluster's changes them.
ESSENTIAL = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}
INSTALL_JAVA = (
    "Install Java 17 or 21 (Debian or Ubuntu: `sudo apt install default-jre-headless`; "
    "macOS: `brew install openjdk@17`), and put it on PATH or set JAVA_HOME."
)


def session(settings: SparkSettings) -> SparkSession:
    """This process's session, started on first use. Without a master it runs here, and listens on loopback only."""
    if active := SparkSession.getActiveSession():
        return active
    java_home = os.environ.get("JAVA_HOME")
    java = str(Path(java_home, "bin", "java")) if java_home else "java"
    if not shutil.which(java):
        raise JavaError(f"Spark needs Java, and `{java}` was not found. {INSTALL_JAVA}")
    log_settings = Path(__file__).with_name("log4j2.properties").as_uri()
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ  # by spark-submit, which has named the master
    master = None if is_submitted else settings.master or "local[*]"
    defaults = {
        "spark.app.name": "evenhand",
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={log_settings} -XX:+UseParallelGC",
        # The holdout's sample is then cut before its shuffle, not in one task after it.
        "spark.sql.optimizer.windowGroupLimitThreshold": "100000",
        # Java never compiles a longer method, and reading cells in one is then four times slower.
        "spark.sql.codegen.hugeMethodLimit": "8000",
        "spark.python.sql.dataFrameDebugging.enabled": "false",  # or each column costs a walk of the stack
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    } | ({"spark.master": master} if master else {})
    if master and master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        defaults |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",  # or each day's folder is a task
            "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
        }
    os.environ["PYSPARK_PYTHON"] = settings.properties.get("spark.pyspark.python", sys.executable)
    try:
        with _keeping_ctrl_c():
            return SparkSession.builder.config(map={**defaults, **settings.properties, **ESSENTIAL}).getOrCreate()
    except PySparkRuntimeError as error:
        raise JavaError(f"Spark could not start on `{java}`. {INSTALL_JAVA}") from error
    except Py4JJavaError as error:
        raise JavaError(f"Spark could not start with `execution.spark`: {cause_of(error)}") from error


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """Spark's own handler of the signal calls Java in the midst of another call, which then fails as if the job had."""
    # py4j logs a trace of each Ctrl-C, through the root logger and through its own.
    logging.getLogger().addFilter(lambda record: "py4j" not in Path(record.pathname).parts)
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


def read_parquet(spark: SparkSession, paths: Iterable[Path], schema: str | None = None) -> DataFrame:
    """Read files or folders by their literal names, which Spark would otherwise take as patterns."""
    literal = [re.sub(r"([\\*?\[\]{}])", r"\\\1", _on_volume(path)) for path in paths]
    if schema is None:
        return spark.read.parquet(*literal)
    return spark.read.schema(schema).parquet(*literal)


def write_parquet(frame: DataFrame, folder: Path, by: str | None = None) -> None:
    """With `by`, a subfolder for each value of that column."""
    writer = frame.write.partitionBy(by).option("maxRecordsPerFile", ROWS_PER_FILE) if by else frame.write
    writer.parquet(_on_volume(folder))


def write_sorted(frame: DataFrame, folder: Path, *keys: str) -> None:
    """Write a small table as one file whose rows do not depend on how the work was partitioned."""
    write_parquet(frame.repartition(1).sortWithinPartitions(*keys), folder)


def _on_volume(path: Path) -> str:
    return f"file://{path.absolute()}"  # on YARN, a bare path would be in HDFS


@contextmanager
def cached(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.cache()
    finally:
        frame.unpersist()
