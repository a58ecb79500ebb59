from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import planted
from evenhand.training.data.item_tables import ItemTables
from evenhand.training.errors import TrainingError
from evenhand.training.fit import procedure
from evenhand.training.fit.procedure import DayPlan, Procedure
from evenhand.training.recipes.model_files import load_model
from evenhand.training.settings.correction import HALF_LIVES

FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)


@pytest.fixture
def fine_tuning_steps(tmp_path):
    """Of a cold start on two days, of which the second has each user's last click."""
    daily = {
        "item_id": planted.ITEMS,
        "day": [FIRST] * 60,
        "clicks": [25] * 60,
        "decayed": [[1.0] * len(HALF_LIVES)] * 60,
    }
    pq.write_table(pa.table(daily), tmp_path / "daily.parquet")
    starts = {FIRST: 0, SECOND: 5, date(2026, 3, 3): 6}
    trainer = Procedure(
        "auto", planted.corpus_of(tmp_path), ItemTables(tmp_path / "daily.parquet", None), starts.get, planted.CPU
    )

    def steps(name, **entry):
        plan = DayPlan(SECOND, SECOND, tmp_path / f"{name}-evaluated", tmp_path / name)
        return trainer.cold_start(planted.settings_of(**entry), None, plan).curves["catch_up_loss"][-1][0]

    return steps


def test_a_blends_short_fine_tuning_is_topped_up_with_earlier_clicks(fine_tuning_steps):
    plain, topped_up = (fine_tuning_steps(str(blend), recipe="auto", blend=blend) for blend in (False, True))

    assert (plain, topped_up) == (5, 4 * 27)


def test_towers_on_impressions_get_no_more_passes_and_a_blend_of_them_has_click_towers(fine_tuning_steps, tmp_path):
    entry = {"recipe": "clrec-batch", "negatives": "impressions", "loss": "pointwise"}

    plain, blended = (fine_tuning_steps(str(blend), **entry, blend=blend) for blend in (False, True))

    assert plain == blended
    assert load_model(tmp_path / "False", planted.CPU).click_towers is None
    assert load_model(tmp_path / "True", planted.CPU).click_towers.settings.loss.kind == "softmax"


def test_a_topped_up_fine_tuning_that_does_harm_gives_way_to_the_plain_one(fine_tuning_steps, monkeypatch):
    fine_tune = procedure.fine_tune

    def failing_if_topped_up(*arguments):
        if arguments[-1]:
            raise TrainingError("worse")
        return fine_tune(*arguments)

    monkeypatch.setattr(procedure, "fine_tune", failing_if_topped_up)

    assert fine_tuning_steps("served", recipe="auto") == 5
