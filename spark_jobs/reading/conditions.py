"""Which converted rows pass a table's `where`."""

import operator
from collections.abc import Sequence
from functools import reduce

from pyspark.sql import Column
from pyspark.sql import functions as F

from ..settings import Condition
from . import cells
from .conversion import cell

BOUNDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


def passes(conditions: Sequence[Condition]) -> Column:
    """An empty cell is none of the values, contains nothing, and is within no bound."""
    tests = [F.lit(True)]
    for condition in conditions:
        text = F.coalesce(cell(condition.column), F.lit(""))
        tests += [cells.is_among(cells.outcome(text), condition.one_of)] if condition.one_of else []
        tests += [~cells.is_among(cells.outcome(text), condition.none_of)] if condition.none_of else []
        tests += [_holds_any(text, condition.contains)] if condition.contains else []
        tests += [~_holds_any(text, condition.lacks)] if condition.lacks else []
        tests += [BOUNDS[name](cells.number(text), bound) for name, bound in _bounds(condition).items()]
    return F.coalesce(reduce(operator.and_, tests), F.lit(False))


def doubt(conditions: Sequence[Condition], missing: Sequence[str]) -> Column:
    """Why a row cannot be tested, or null. Text where a number should be must not drop it silently."""
    faults = [
        F.when(
            cells.identifier(cell(condition.column), missing).isNotNull()
            & cells.number(cell(condition.column)).isNull(),
            f"column `{condition.column}` is not a number, which `where` compares it with",
        )
        for condition in conditions
        if _bounds(condition)
    ]
    return F.coalesce(*faults, F.lit(None).cast("string"))


def _bounds(condition: Condition) -> dict[str, float]:
    return condition.model_dump(include=set(BOUNDS), exclude_none=True)


def _holds_any(text: Column, parts: Sequence[str]) -> Column:
    return reduce(operator.or_, (F.lower(text).contains(part.lower()) for part in parts))
