"""Great Expectations' verdict on a day: evenhand's own suite over the day's measures, and the user's suites."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import great_expectations as gx
import pandas as pd
from great_expectations.core import ExpectationSuiteValidationResult
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.exceptions.exceptions import GreatExpectationsError
from great_expectations.expectations.core.expect_column_values_to_be_between import ExpectColumnValuesToBeBetween
from great_expectations.expectations.expectation import Expectation as GxExpectation
from great_expectations.expectations.registry import get_expectation_impl
from pyspark.sql import DataFrame

from evenhand.config.policies import Expectation
from evenhand.errors import UsageError
from evenhand.guards.checks import Check
from evenhand.guards.day_rules import OWN


class Suites:
    """Each suite that it runs is written to `folder` with its results, in Great Expectations' own JSON."""

    def __init__(self, own: Sequence[Expectation], folder: Path) -> None:
        self._folder, self._own = folder, [(entry, _built(entry, place)) for place, entry in enumerate(own)]
        self._context = gx.get_context(mode="ephemeral")
        self._context.variables.progress_bars = ProgressBarsConfig(globally=False)

    def judge(self, checks: Sequence[Check]) -> list[Check]:
        """Over a table of one row, since Spark has all of a day's measures in one job and this would take one each."""
        expectations = [
            ExpectColumnValuesToBeBetween(
                column=check.name,
                min_value=check.least,
                max_value=check.most,
                meta={"observed": check.observed, "usual": check.usual},
            )
            for check in checks
        ]
        measures = pd.DataFrame([{check.name: float(check.observed) for check in checks}])
        results = self._run(
            "day", self._context.data_sources.add_pandas(uuid4().hex), measures, expectations, keep=True
        )
        return [replace(check, passed=bool(result.success)) for check, result in zip(checks, results, strict=True)]

    def own_checks(self, table: str, rows: DataFrame, keep: bool) -> list[Check]:
        """A check for each of the user's expectations on a table. It observes the share of rows that break it."""
        chosen = [(entry, expectation) for entry, expectation in self._own if entry.table == table]
        if not chosen:
            return []
        source = self._context.data_sources.add_spark(uuid4().hex, persist=False)
        results = self._run(table, source, rows, [expectation.copy() for _, expectation in chosen], keep)
        checks = []
        for (entry, _), result in zip(chosen, results, strict=True):
            if _has_raised(result.exception_info or {}):
                raise UsageError(
                    f"`{entry.type}` in checks.expectations cannot be run with {entry.kwargs}. The table `{table}` has "
                    f"the columns {', '.join(rows.columns)}."
                )
            observed = result.result.get("observed_value", (result.result.get("unexpected_percent") or 0) / 100)
            name = f"{OWN}{table}: {entry.type} {entry.kwargs.get('column', '')}".strip()
            checks.append(Check(name, float(observed or 0), None, None, bool(result.success)))
        return checks

    def _run(self, name: str, source: Any, rows: Any, expectations: list[Any], keep: bool) -> list[Any]:
        """The results, in the order of the expectations."""
        for place, expectation in enumerate(expectations):
            expectation.meta = {**(expectation.meta or {}), "place": place}
        suite = gx.ExpectationSuite(name, expectations=expectations)
        definition = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name)
        found: ExpectationSuiteValidationResult = definition.get_batch({"dataframe": rows}).validate(
            suite, result_format="BASIC"
        )
        for result in found.results:
            # Values from the rows could be users' ids, which `forget` would not find here.
            result.result = {key: value for key, value in result.result.items() if isinstance(value, int | float)}
        if keep:
            self._folder.mkdir(parents=True, exist_ok=True)
            for kind, content in ("suite", suite), ("results", found):
                (self._folder / f"{name}.{kind}.json").write_text(json.dumps(content.to_json_dict(), indent=1), "utf-8")
        return sorted(found.results, key=lambda result: cast(Any, result.expectation_config).meta["place"])


def _has_raised(info: Mapping[str, Any]) -> bool:
    """Great Expectations says so for the whole expectation, or for each of its metrics."""
    return any(part["raised_exception"] for part in ([info] if "raised_exception" in info else info.values()))


def _built(entry: Expectation, place: int) -> GxExpectation:
    try:
        return get_expectation_impl(entry.type)(**cast(Any, entry.kwargs))
    except (GreatExpectationsError, ValueError) as error:
        raise UsageError(f"`checks.expectations[{place}]` is not valid: {' '.join(str(error).split())}.") from error
