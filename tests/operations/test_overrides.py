"""What a person can do to the champion, and the record of it."""

import shutil

import pytest

from evenhand.registry.client import Registry
from projects import march


def moves(project):
    return [(move["action"], move["date"]) for move in project.history()]


def test_history_says_what_promoted_each_champion_and_why(kiosk):
    history = kiosk.history()

    assert moves(kiosk) == [("run", march(day)) for day in (2, 3, 4)]
    assert history[-1]["version"] == kiosk.champion()["version"]
    assert all("too little evidence" in move["reason"] and move["by"] for move in history)


def test_rollback_restores_the_model_and_its_candidates_and_holds_until_unpinned(live, monkeypatch):
    monkeypatch.setenv("EVENHAND_ACTOR", "on call")
    earlier = live.exported("candidates", "--date", march(3))

    live.ok("rollback", "--reason", "odd lists")

    assert live.exported("candidates") == earlier
    assert live.served(live.histories("--date", march(3))["u1"]) == [live.lists()["u1"]]
    for outcome in live.run(5), live.run(5):
        assert "held back by a pin" in outcome.out
        assert "rollback by on call" in outcome.out
    assert (live.champion()["date"], live.status()["runs"][-1]["held_by"]) == (march(3), "pin")
    incumbent = (live.folder / f"home/runs/{march(5)}/train.incumbent.json").read_text()
    assert f'"day": "{march(3)}"' in incumbent

    live.ok("unpin")
    live.run(4)
    assert live.champion()["date"] == march(3)
    live.run(5)
    assert moves(live)[3:] == [("rollback", march(3)), ("unpin", march(3)), ("run", march(5))]
    assert live.history()[3]["reason"] == "odd lists"


def test_rollbacks_go_further_back_until_there_is_no_earlier_champion(live):
    live.ok("rollback")
    live.ok("rollback")

    assert "no earlier champion" in live.error(1, "rollback")
    assert live.champion()["date"] == march(2)


def test_promote_takes_any_version_and_a_move_in_mlflow_is_recorded_too(live):
    first, last = (run["models"] for run in (live.status()["runs"][0], live.status()["runs"][-1]))

    live.ok("promote", first[-1]["version"])
    assert live.lists() == live.lists("--date", march(2), "--model", "repeats")
    live.mlflow().set_registered_model_alias("shop", "champion", last[-1]["version"])
    live.ok("rollback")

    assert moves(live)[3:] == [("promote", march(2)), ("mlflow", march(4)), ("rollback", march(2))]
    assert "has no version 99" in live.error(2, "promote", 99)


def test_a_copied_home_uses_its_own_artifacts_and_refuses_a_version_that_cannot_load(live, kiosk):
    before = live.champion()
    shutil.rmtree(live.config.storage.mlflow_artifacts)

    live.error(1, "rollback")

    assert live.champion() == before
    assert kiosk.served([])


def test_a_rollback_that_is_cut_short_after_the_alias_moved_still_counts_and_pins(live, monkeypatch):
    move = Registry.make_champion

    def move_and_stop(*arguments):
        move(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Registry, "make_champion", move_and_stop)
        assert live.call("rollback").status == 130

    assert live.status()["pinned"]
    assert moves(live)[-1] == ("rollback", march(3))


def test_approval_holds_the_winner_until_a_person_gives_it(live):
    live.configure(gate={"approval": True, "fixed": {"model": "auto", "strength": 0.25, "until": march(5)}})

    assert "awaits approval" in live.run(5).out
    assert live.champion()["date"] == march(4)
    live.ok("pin")
    assert "pinned" in live.error(1, "approve", "--date", march(5))
    live.ok("unpin")
    live.ok("approve", "--date", march(5))

    run = live.status()["runs"][-1]
    (winner,) = (model for model in run["models"] if model["version"] == live.champion()["version"])
    assert (run["state"], run["held_by"], moves(live)[-1]) == ("complete", None, ("approve", march(5)))
    assert (winner["name"], winner["strength"]) == ("auto", 0.25)
    live.run(6)
    assert live.status()["runs"][-1]["models"][0]["strength"] == 0  # `gate.fixed` has ended


@pytest.mark.parametrize(
    ("fixed", "message"),
    [({"model": "sasrec"}, "one of `models`"), ({"model": "auto"}, "needs a `strength`")],
)
def test_a_fixed_model_must_be_listed_and_have_a_strength(live, fixed, message):
    assert message in live.configure(gate={"fixed": fixed}).error(2, "status")


def test_a_winner_that_carries_on_a_champion_rolled_back_since_is_not_promoted(shop_copy):
    live = shop_copy.configure(gate={"tolerance": 0})  # so the incumbent stays
    live.ok("pin")
    live.run(6)
    held = live.status()["runs"][-1]["models"][0]
    live.ok("rollback")
    live.ok("unpin")
    assert "was rolled back" in live.error(1, "approve", "--date", march(6))

    live.run(6)

    assert held["verdict"] == "kept"
    assert live.champion()["date"] == march(6)
    assert live.champion()["version"] > held["version"]


def test_a_registry_that_lacks_the_homes_model_is_refused(live):
    live.config.storage.mlflow_database.unlink()
    (live.folder / "users.txt").write_text("u1")

    for command in ["block", "t1-1"], ["clean"], ["forget", "--users", live.folder / "users.txt"], ["status"]:
        assert "MLFLOW_TRACKING_URI" in live.error(2, *command)
    assert not live.config.storage.blocklist.exists()
