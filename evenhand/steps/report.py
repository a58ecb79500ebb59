"""Write the run's report, and attach it to the MLflow run of each version that the day registered."""

import pyarrow.parquet as pq

from evenhand.facts import Registered, Reported
from evenhand.registry import open_registry
from evenhand.report import render
from evenhand.steps import Job, Output


def execute(job: Job) -> Output:
    run, page = job.run, job.folder / "report.html"
    rows = pq.read_table(run.folder("mutual-information") / "pairs", partitioning=None).to_pylist()
    job.folder.mkdir(parents=True)
    page.write_text(render(run, {(row["feature_a"], row["feature_b"]): row["adjusted_mi"] for row in rows}), "utf-8")
    with open_registry(run.config) as registry:
        for registration in run.facts("register", Registered).versions.values():
            registry.attach(registration.number, page)
        return Output(Reported(page=registry.page_of(run.version()[0])))
