"""What each user preferred to what, for the recipes that learn from pairs."""

from evenhand.steps import Job, Output
from evenhand.steps.window import window_events
from evenhand.tables import write_pairs


def execute(job: Job) -> Output:
    run = job.run
    write_pairs(run.config, window_events(run), run.folder("sequences") / "shards", job.folder / "shards")
    return Output()
