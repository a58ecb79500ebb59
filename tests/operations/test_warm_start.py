from datetime import date

from evenhand.facts import Start
from evenhand.run import Run
from projects import SMALL, march


def start(project, day):
    return Start.model_validate(Run(project.config, date(2026, 3, day)).result("train.auto").outside)


def test_a_model_goes_on_from_the_latest_weights_that_have_not_seen_the_holdout(live):
    live.configure(warm_start=True, cold_start_days=2)

    outcome = live.run(5)

    assert (start(live, 5).day, start(live, 5).cold_day) == (date(2026, 3, 4), date(2026, 3, 4))
    assert "passes over" not in outcome.err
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


def test_weights_that_are_the_incumbents_catch_up_once_and_come_out_the_same(live, tmp_path):
    live.configure(warm_start=True).ok("promote", Run(live.config, date(2026, 3, 4)).version("auto")[0])
    live.ok("unpin")
    live.run(5, "--data-only")
    alone = live.copied_to(tmp_path / "alone")

    shared = live.ok("step", "train", "--date", march(5)).err
    separate = alone.ok("step", "train", "--model", "auto", "--date", march(5)).err

    assert ["have caught up already" in said for said in (shared, separate)] == [True, False]
    first, second = (Run(project.config, date(2026, 3, 5)).result("train.auto") for project in (live, alone))
    assert (first.identity, first.facts) == (second.identity, second.facts)
