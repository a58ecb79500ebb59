"""A kept model must still fit the config and the data."""

from evenhand.pipeline.results import Evaluation, Registration
from market import ITEMS, Market, sound
from projects import SMALL, march

DATA_STEPS = "ingest", "validate", "sequences", "popularity", "mutual-information"


def test_a_model_whose_features_were_renamed_is_replaced(today):
    today.deliver(6, sound(6))

    today.list_items(ITEMS, feature="flavour").run(6)

    evaluation = today.result(6, Evaluation)
    assert "incumbent" not in evaluation.models
    assert "flavour" in evaluation.reason
    assert (evaluation.winner, today.champion()["date"]) == ("auto", march(6))


def test_an_incumbent_that_cannot_be_loaded_holds_up_no_day(today):
    today.deliver(6, sound(6))
    weights = today.config.storage.path(today.result(5, Registration).version_of()[1].weights)
    (weights / "weights.safetensors").write_bytes(b"damaged")

    today.configure(warm_start=True).run(6)

    assert "cannot be loaded" in today.result(6, Evaluation).reason
    assert today.champion()["date"] == march(6)


def test_a_small_shop_serves_the_model_that_its_config_now_names(tmp_path, spark):
    shop = Market(tmp_path).configure(models=["popular"])
    for day in range(1, 7):
        shop.deliver(day, sound(day, users=250))
    shop.run(5)

    shop.configure(models=[{"recipe": "auto", **SMALL}]).run(6)

    assert (shop.champion()["recipe"], shop.champion()["date"]) == ("auto", march(6))


def test_an_incumbent_that_has_learned_from_a_forgotten_user_is_not_kept_for_good(today):
    today.deliver(6, sound(6))
    today.configure(gate={"tolerance": 0}, cold_start_days=1).steps(6, *DATA_STEPS, "train", "evaluate")
    assert today.result(6, Evaluation).winner == "incumbent"
    (today.folder / "users.txt").write_text("u1")

    today.ok("forget", "--users", today.folder / "users.txt")
    today.run(6)

    assert today.result(6, Evaluation).winner == "auto"
    assert "since forgotten" in today.result(6, Evaluation).reason
