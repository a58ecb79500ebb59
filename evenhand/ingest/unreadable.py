"""The policy for rows that cannot be read, which the daily run, `benchmark` and `init` share.

A few such rows are set aside and counted. A file is refused if they may hide other rows, or if it has no other.
"""

import logging
from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenhand.errors import BadDataError
from evenhand.ingest.ledger import RowCounts, Unreadable, UnreadableShare
from evenhand.spark_jobs.reading import events
from evenhand.spark_jobs.reading.forgetting import UserFilter

logger = logging.getLogger(__name__)


def count_rows(parsed: DataFrame, names: Mapping[str, str], forgotten: UserFilter | None) -> dict[str, RowCounts]:
    """Of each source of the parsed rows, given its file's name. Raises for a file that must be refused."""
    counts = {source: RowCounts() for source in names}
    for row in events.row_counts(parsed).orderBy("source", F.desc("rows"), "day", "problem").collect():
        if row.problem is None:
            counts[row.source].rows[row.day] = row.rows
        elif row.problem == events.LEFT_OUT:
            counts[row.source].left_out += row.rows
        else:
            group = Unreadable(problem=row.problem, day=row.day, rows=row.rows, example=row.example)
            counts[row.source].unreadable.append(group)
    if left_out := sum(counted.left_out for counted in counts.values()):
        logger.info("%d row(s) are left out by `where`", left_out)
    for source, counted in counts.items():
        if forgotten:
            counted.withhold(forgotten)
        if counted.unreadable:
            _refuse_or_report(names[source], counted)
    return counts


def _refuse_or_report(name: str, counts: RowCounts) -> None:
    groups = counts.unreadable
    if runaway := next((group for group in groups if group.problem == events.RUNS_ON), None):
        raise BadDataError(f"{name}: {runaway.problem}, in {runaway.example!r}.")
    # Lines without text are those of forgotten users, whose readable rows have gone too.
    if not counts.rows and not counts.left_out and any(group.example for group in groups):
        raise BadDataError(f"{name} has no readable row: {groups[0].problem}. For example: {groups[0].example!r}.")
    logger.info("%s: %d unreadable row(s) set aside; %s", name, sum(group.rows for group in groups), groups[0].problem)


def describe_excess(share: UnreadableShare, limit: float, rows: str) -> str:
    """Why too many of the `rows` are unreadable."""
    excess = f"{share.share:.1%} of {rows} are unreadable, and checks.max_unreadable_share allows {limit:.1%}."
    if share.commonest is None:
        return excess
    return f"{excess} Most are in {share.file}: {share.commonest.problem}. For example: {share.commonest.example!r}."
