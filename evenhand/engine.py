"""The Spark session that a config asks for."""

from pyspark.sql import SparkSession

from evenhand.config import Config
from evenhand.spark_jobs.session import session


def spark_of(config: Config) -> SparkSession:
    return session(config.execution.spark)
