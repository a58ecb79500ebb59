from evenhand.registry.blocklist import Blocklist
from projects import march


def offered(project):
    """By the candidates, the fallback and the served model."""
    served = project.served([], *project.histories().values())
    return [{item for items in lists for item in items} for lists in (project.lists().values(), served)] + [
        {row["item_id"] for row in project.rows("fallback")}
    ]


def commonest(project):
    return [row["item_id"] for row in project.rows("fallback")[:3]]


def test_blocked_items_leave_every_list_without_training_and_stay_out_after_a_rollback_and_a_run(live):
    gone, before = commonest(live), live.champion()
    weights = list((live.folder / "home/data/train").iterdir())
    live.write("sold out.csv", [(item, "sold") for item in gone[1:]], ("ITEM", "why"))

    live.ok("block", gone[0], "--items", live.folder / "sold out.csv")

    assert list((live.folder / "home/data/train").iterdir()) == weights
    assert live.champion()["date"] == before["date"]
    assert {len(items) for items in live.lists().values()} == {10}
    for command in ["status"], ["rollback"], ["unpin"], ["run", "--date", march(5)]:
        live.ok(*command)
        assert not any(items & set(gone) for items in offered(live)), command
    assert [move["date"] for move in live.history() if move["action"] == "rollback"] == [march(3)]


def test_unblocking_brings_back_the_version_as_it_was(live):
    before = live.champion(), live.exported("candidates")
    first, second, _ = commonest(live)
    live.ok("block", first)
    live.ok("block", second, "--replace")
    assert first in offered(live)[2]

    live.ok("unblock", second)

    assert (live.champion(), live.exported("candidates")) == before


def test_an_alias_moved_in_mlflow_publishes_no_blocked_item(live):
    before, gone = live.champion()["version"], commonest(live)[0]
    live.ok("block", gone)

    live.mlflow().set_registered_model_alias("shop", "champion", before)

    assert not any(gone in items for items in live.lists().values())
    assert "lacks the present blocklist" in live.ok("status").out
    live.ok("block")
    assert not any(gone in items for items in offered(live))


def test_blocking_every_item_is_refused_and_changes_nothing(live):
    before = live.status()

    assert "no item to offer" in live.error(2, "block", *(row["item_id"] for row in live.rows("popularity")))
    assert live.status() == before


def test_an_id_that_matches_nothing_is_blocked_and_is_an_error_the_first_time(live):
    message = live.error(1, "block", "T1-1", "t1-2")

    assert "1 id(s) match nothing in the catalogue or the events: 'T1-1' (did you mean 't1-1'?)" in message
    assert Blocklist.of(live.config.storage).items == ["T1-1", "t1-2"]
    assert not any("t1-2" in items for items in live.lists().values())
    assert "match nothing" in live.ok("block", "T1-1").out
    assert "'t1-1' (did you mean 'T1-1'?)" in live.ok("unblock", "t1-1").out
