from datetime import date

from safetensors.numpy import load_file

from evenhand.pipeline.results import Registration, TrainedModel
from evenhand.pipeline.run import Run
from projects import SMALL, march


def start(project, day):
    return project.result(day, TrainedModel, "auto").began_from


def test_a_model_goes_on_from_the_latest_weights_that_have_not_seen_the_holdout(live):
    live.configure(warm_start=True, cold_start_days=2)

    live.run(5)

    assert (start(live, 5).day, start(live, 5).cold_day) == (date(2026, 3, 4), date(2026, 3, 4))
    earlier, evaluated = live.result(4, TrainedModel, "auto").served, live.result(5, TrainedModel, "auto").evaluated
    before, after = (load_file(folder / "weights.safetensors") for folder in (earlier, evaluated))
    assert all((after[name] == before[name]).all() for name in before if ".encoder." in name)
    assert before["network.encoder.recency"].any()
    assert "is up to date" in live.run(5).err
    live.run(6)
    assert start(live, 6).day is None


def test_it_passes_over_days_that_were_rolled_back_and_starts_cold_with_other_settings(live):
    live.configure(warm_start=True).ok("rollback")
    live.run(5, "--data-only")

    live.steps(5, "train")
    assert start(live, 5).day == date(2026, 3, 3)
    live.configure(models=[{"recipe": "auto", **SMALL, "width": 8}]).steps(5, "train")
    assert start(live, 5).day is None


def test_weights_that_are_the_incumbents_are_fine_tuned_once_and_come_out_the_same(live, tmp_path):
    live.configure(warm_start=True).ok(
        "promote", Run(live.config, date(2026, 3, 4)).result(Registration).version_of("auto")[0]
    )
    live.ok("unpin")
    live.run(5, "--data-only")
    alone = live.copied_to(tmp_path / "alone")

    shared = live.ok("step", "train", "--date", march(5)).err
    separate = alone.ok("step", "train", "--model", "auto", "--date", march(5)).err

    assert ["are fine-tuned already" in said for said in (shared, separate)] == [True, False]
    first, second = (project.result(5, TrainedModel, "auto") for project in (live, alone))
    assert (first.identity, first.model_dump()) == (second.identity, second.model_dump())
