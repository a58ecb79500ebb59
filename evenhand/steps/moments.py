"""The two moments that a run's models stand at: before the holdout, and at the end of the day."""

from datetime import date

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evenhand.days import ONE_DAY
from evenhand.facts import Sequenced
from evenhand.run import Run
from evenhand.training.moment import Catalogue, Moment, moment_after
from evenhand.training.vocabulary import NONE, positions


def judged_moment(run: Run) -> Moment:
    return _moment(run, run.facts("sequences", Sequenced).holdout_from - ONE_DAY)


def served_moment(run: Run) -> Moment:
    return _moment(run, run.day)


def holdout_impressions(run: Run, moment: Moment) -> NDArray[np.float64]:
    """[M] how often each of the moment's items was shown in the holdout."""
    is_held = pc.field("day") >= run.facts("sequences", Sequenced).holdout_from
    daily = pq.read_table(run.folder("popularity") / "daily", partitioning=None, filters=is_held)
    items = positions(daily["item_id"], moment.vocabulary.ids)
    counts = np.bincount(items[items != NONE], daily["impressions"].to_numpy()[items != NONE], len(moment.vocabulary))
    return counts.astype(np.float64)


def _moment(run: Run, day: date) -> Moment:
    stored = run.pin.catalogue
    catalogue = None
    if stored:
        items = pq.read_table(run.home.path(stored.folder), partitioning=None)
        catalogue = Catalogue(items, stored.fields, stored.has_start_dates)
    return moment_after(day, pq.read_table(run.folder("popularity") / "daily", partitioning=None), catalogue)
