"""The two moments that a run's models stand at: before the holdout, and at the end of the day."""

from datetime import date

import pyarrow.parquet as pq

from evenhand.days import ONE_DAY
from evenhand.facts import Sequenced
from evenhand.run import Run
from evenhand.training.moment import Catalogue, Moment, moment_after


def judged_moment(run: Run) -> Moment:
    return _moment(run, run.facts("sequences", Sequenced).holdout_from - ONE_DAY)


def served_moment(run: Run) -> Moment:
    return _moment(run, run.day)


def _moment(run: Run, day: date) -> Moment:
    stored = run.pin.catalogue
    catalogue = None
    if stored:
        items = pq.read_table(run.home.path(stored.folder), partitioning=None)
        catalogue = Catalogue(items, stored.fields, stored.has_start_dates)
    return moment_after(day, pq.read_table(run.folder("popularity") / "daily", partitioning=None), catalogue)
