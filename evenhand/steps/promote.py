"""Move the `champion` alias to the winner: the run's only commit point."""

from evenhand.champions import promote
from evenhand.steps import Job, Output


def execute(job: Job) -> Output:
    return Output(promote(job.run.config, *job.run.version()))
