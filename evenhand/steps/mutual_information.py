"""The mutual information of each pair of the catalogue's features."""

from evenhand.steps import Job, Output
from evenhand.tables import write_mutual_information


def execute(job: Job) -> Output:
    write_mutual_information(job.run.config, job.run.pin.catalogue, job.folder / "pairs")
    return Output()
