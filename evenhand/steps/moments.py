"""The two moments that a run's models stand at: before the holdout, and at the end of the day."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evenhand.days import ONE_DAY
from evenhand.facts import Sequenced
from evenhand.run import Run
from evenhand.training.clipping import FLOORS, Exposure
from evenhand.training.moment import Catalogue, Moment, moment_after
from evenhand.training.turnover import QUICK, turnover
from evenhand.training.vocabulary import NONE, positions


def judged_moment(run: Run) -> Moment:
    return _moment(run, run.facts("sequences", Sequenced).holdout_from - ONE_DAY)


def served_moment(run: Run) -> Moment:
    return _moment(run, run.day)


def day_to_end_on(run: Run) -> date | None:
    """The last day before the holdout, if popularity moves so fast that a model should see that day last."""
    is_earlier = pc.field("day") < run.facts("sequences", Sequenced).holdout_from
    daily = _daily(run, is_earlier, ["day", "item_id", "clicks"])
    return pc.max(daily["day"]).as_py() if turnover(daily) >= QUICK else None


def holdout_exposure(run: Run, moment: Moment) -> Exposure:
    is_held = pc.field("day") >= run.facts("sequences", Sequenced).holdout_from
    daily = _daily(run, is_held)
    items = positions(daily["item_id"], moment.vocabulary.ids)
    known, size = items != NONE, len(moment.vocabulary)
    return {kind: np.bincount(items[known], daily[kind].to_numpy()[known], size).astype(np.float64) for kind in FLOORS}


def _moment(run: Run, day: date) -> Moment:
    stored = run.pin.catalogue
    catalogue = None
    if stored:
        items = pq.read_table(run.home.path(stored.folder), partitioning=None)
        catalogue = Catalogue(items, stored.fields, stored.has_start_dates)
    return moment_after(day, _daily(run), catalogue)


def _daily(run: Run, rows: pc.Expression | None = None, columns: list[str] | None = None) -> pa.Table:
    return pq.read_table(run.folder("popularity") / "daily", columns=columns, partitioning=None, filters=rows)
