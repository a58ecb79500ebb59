from datetime import date
from typing import get_args, get_type_hints

import pytest

from evenhand.pipeline.graph import BY_NAME, STEPS, Task
from evenhand.pipeline.job import declared_inputs, job_class
from evenhand.pipeline.results import Ingestion, TrainedModel
from evenhand.pipeline.run import Run
from projects import Project


@pytest.mark.parametrize("step", STEPS.values(), ids=BY_NAME)
def test_a_steps_code_returns_its_result_and_reads_only_what_lies_upstream(step, tmp_path):
    config = Project(tmp_path).configure({"outcome": {"column": "c", "positive": [1]}}, models=["mp2"]).config
    job = job_class(step)

    inputs = {part for kind in declared_inputs(job).values() for part in get_args(kind) or [kind]} - {str, type(None)}

    assert get_type_hints(job.execute)["return"] is step.result
    assert inputs <= {need.step.result for need in Task(step, "mp2" if step.per_model else None).upstream(config)}
    assert inputs or not step.needs


def test_a_result_says_which_earlier_weights_it_needs_kept(live):
    live.configure(warm_start=True).run(5)

    needed = set(Run(live.config, date(2026, 3, 5)).refers_to())

    assert live.config.storage.name_of(live.result(4, TrainedModel, "auto").served) in needed
    assert {partition.folder for partition in live.result(5, Ingestion).days.values()} <= needed
