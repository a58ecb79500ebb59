"""The mutual information of each pair of the catalogue's features."""

from evenhand.feature_stats.mutual_information import SCHEMA, mutual_information
from evenhand.spark_jobs.session import local_session, read_parquet, write_sorted
from evenhand.steps import Job, Output


def execute(job: Job) -> Output:
    spark, catalogue = local_session(), job.run.pin.catalogue
    if catalogue and len(catalogue.fields) > 1:
        pairs = mutual_information(read_parquet(spark, [job.run.home.path(catalogue.folder)]), catalogue.fields)
    else:
        pairs = read_parquet(spark, [], SCHEMA)
    write_sorted(pairs, job.folder / "pairs", "feature_a", "feature_b")
    return Output()
