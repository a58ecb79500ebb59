"""What each user preferred to what, for the recipes that learn from pairs."""

from evenhand.partitions import read_events
from evenhand.steps import Job, Output
from evenhand.tables import capped, write_pairs


def execute(job: Job) -> Output:
    run = job.run
    with capped(read_events(run.config, run.pin.days.values()), run.config.max_clicks_per_user) as (events, _):
        write_pairs(run.config, events, run.folder("sequences") / "shards", job.folder / "shards")
    return Output()
