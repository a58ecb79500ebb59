"""A run changes only what its inputs have changed."""

from projects import SMALL, at, march, taste_log


def test_a_second_run_does_no_work_and_registers_nothing(shop):
    before = shop.stored()

    outcomes = [shop.run(day) for day in (5, 4)]

    assert [outcome.out for outcome in outcomes] == [shop.outputs[5], shop.outputs[4]]
    assert [outcome.err for outcome in outcomes] == [f"the run for {march(day)} is up to date\n" for day in (5, 4)]
    assert shop.stored() == before


def test_later_days_and_a_later_catalogue_leave_a_finished_run_as_it_is(shop_copy):
    before = shop_copy.status()
    shop_copy.write("logs/more.csv", taste_log([8, 9]))
    with (shop_copy.folder / "items.csv").open("a") as catalogue:
        catalogue.write("t9-9,9,9\n")

    assert "is up to date" in shop_copy.run(5).err
    assert shop_copy.status() == before


def test_bad_input_gets_one_message_and_changes_no_earlier_result(shop_copy):
    before = shop_copy.status(), shop_copy.exported("candidates")

    empty = shop_copy.error(1, "run", "--date", march(20))
    missing = shop_copy.configure({"item": "items"}).error(2, "run", "--date", march(5))
    unknown = shop_copy.configure({"item": "item"}, window_day=3).error(2, "run", "--date", march(5))

    assert f"no events on {march(20)} (UTC). The log covers {march(1)} to {march(7)}" in empty
    assert "clicks.csv has no column `items` (events.item)" in missing
    assert "did you mean `window_days`" in unknown
    del shop_copy.settings["window_day"]
    status = shop_copy.configure().status()
    assert status["runs"].pop()["state"] == "failed"
    assert (status, shop_copy.exported("candidates")) == before


def test_a_rerun_after_late_events_supersedes_the_days_champion(shop_copy):
    before = shop_copy.status()["champion"]
    shop_copy.write("logs/late.csv", [("latecomer", "t1-1", at(5))])
    shop_copy.ok("ingest")
    assert shop_copy.states() == {4: "complete", 5: "stale"}

    shop_copy.run(5)

    champion = shop_copy.status()["champion"]
    assert champion["date"] == march(5)
    assert champion["version"] > before["version"]
    assert "latecomer" in shop_copy.lists()


def test_a_retry_of_a_registration_that_was_cut_short_registers_nothing_twice(shop_copy):
    before = shop_copy.status(), len(shop_copy.mlflow().search_model_versions())
    (shop_copy.folder / f"home/runs/{march(5)}/register.json").unlink()
    assert shop_copy.states()[5] == "partial"

    shop_copy.run(5)

    assert (shop_copy.status(), len(shop_copy.mlflow().search_model_versions())) == before


def test_training_that_diverges_fails_and_registers_nothing(shop_copy):
    before = shop_copy.status()
    shop_copy.configure(models=[{"recipe": "auto", **SMALL, "temperature": 1e-45}])

    assert "auto: the loss is nan at step 1." in shop_copy.error(1, "run", "--date", march(5))
    assert shop_copy.status() == before


def test_a_step_refuses_inputs_that_are_missing_or_out_of_date(shop_copy):
    assert f"`ingest` has not run for {march(6)}" in shop_copy.error(1, "step", "train", "--date", march(6))
    shop_copy.configure(max_clicks_per_user=5)
    assert "`validate` is out of date" in shop_copy.error(1, "step", "evaluate", "--date", march(5))
    assert "incumbent, auto, sampled-softmax, popular" in shop_copy.error(
        2, "step", "train", "--date", march(5), "--model", "x"
    )
