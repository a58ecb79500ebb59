"""Make the winner's candidates, so that they are there before the alias moves."""

from evenhand.candidates import candidates_of
from evenhand.hardware import device_for
from evenhand.steps import Job, Output


def execute(job: Job) -> Output:
    device_for(job.run.config, "candidates")  # fails without a GPU that was asked for; the version finds it itself
    candidates_of(job.run.config, *job.run.version())
    return Output()
