"""Make the winner's candidates, so that they are there before the alias moves."""

from evenhand.candidates import candidates_of
from evenhand.steps import Job, Output


def execute(job: Job) -> Output:
    candidates_of(job.run.config, *job.run.version())
    return Output()
