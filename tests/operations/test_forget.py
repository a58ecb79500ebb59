import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file

from evenhand.spark_jobs.reading.forgetting import UserFilter, hashed
from projects import SMALL, at, march, taste_log

GONE = "leaver@example.org"


def traces(project):
    """The files of the home that hold the id, compressed or not."""
    files = filter(lambda file: file.is_file(), project.config.storage.root.rglob("*"))
    return [
        file
        for file in files
        if GONE.encode() in file.read_bytes()
        or (file.suffix == ".parquet" and GONE in str(pq.ParquetFile(file).read().to_pylist()))
    ]


def test_a_user_leaves_all_that_is_stored_and_stays_out_when_old_files_come_again(live):
    rows = [(GONE, f"t1-{item}", at(5, item)) for item in range(5)]
    live.write("logs/more.csv", [*rows, (GONE, "t1-9", "noon"), (GONE, "t1-9", at(5), "a field too many")])
    bpr = {"recipe": "bpr", **SMALL, "negatives": "uniform"}
    live.configure(models=[bpr], gate={"fixed": {"model": "bpr"}}, checks={"max_unreadable_share": 0.5}).run(5)
    places = {part for file in traces(live) for part in file.parts}
    assert {"ledger.json", "deliveries", "unreadable", "train", "candidates", "mlflow-artifacts"} <= places
    others = {user: items for user, items in live.lists().items() if user != GONE}
    (live.folder / "users.txt").write_text(f"{GONE}\nnever seen\n")

    live.ok("forget", "--users", live.folder / "users.txt")

    assert traces(live) == []
    assert live.lists() == others
    assert live.states() == {2: "complete", 3: "complete", 4: "complete", 5: "stale"}
    for folder in {file.parent for file in live.folder.rglob("weights.safetensors")}:
        users = pq.read_table(folder / "users.parquet")["user_id"].to_pylist()
        if users:
            vectors = load_file(folder / "weights.safetensors")["network.encoder.table"]
            assert not vectors[[not user.startswith("u") for user in users]].any()

    live.write("logs/again.csv", [*rows, *taste_log([5], users=41), (GONE, "t1-8", at(5), "again")])
    live.configure({"order": "time"}).run(5, "--data-only")
    assert traces(live) == []
    assert "u40" in live.histories()


def test_no_trace_is_left_in_unreadable_lines_stored_before_or_read_later(live):
    def deliver(name, day):
        damaged = [
            f"u1,t1-1,{at(day)}{GONE},t1-2,{at(day)}",
            f"u1,t1-1,{at(day)},{GONE}u2,t1-2",
            f"'{GONE}',t1-3,noon",
            f'"""{GONE}""",t1-3,noon',
            f"t1-4,{at(day)},{GONE}",
            "u2,t1-5,midnight",
        ]
        (live.folder / name).write_text("\n".join(["user,item,time", f"u1,t1-6,{at(day)}", *damaged, ""]))

    deliver("logs/more.csv", 5)
    assert GONE in live.error(1, "run", "--date", march(5))
    (live.folder / "users.txt").write_text(f"{GONE}\nU1\n")

    said = live.ok("forget", "--users", live.folder / "users.txt").out

    assert "'U1' (did you mean 'u1'?)" in said
    assert traces(live) == []
    deliver("logs/later.csv", 6)
    assert GONE not in live.error(1, "run", "--date", march(6))
    assert traces(live) == []
    kept = pq.read_table(list(live.config.storage.root.glob("data/**/unreadable/*/*.parquet")), partitioning=None)
    assert sorted(kept["line"].to_pylist()) == [""] * 10 + ["u2,t1-5,midnight"] * 2


@pytest.mark.parametrize(
    ("user", "text", "is_named"),
    [
        ("zoë", '{"user": "zo\\u00eb", "item"', True),
        ('a"b', '"a""b",x', True),
        ("a@b.org", "/login?user=a%40b.org&x=1", True),
        ("17850", "12583,22728,129119070017850,22727", True),
        ("17850", "12583,22728,1291785070000", False),
        ("7", "12583,22727,1291190700", False),
    ],
)
def test_an_id_is_found_however_a_damaged_line_spells_it(user, text, is_named):
    users = UserFilter("salt", frozenset({hashed("salt", user)}), (("user", ""),), (len(user),))

    assert users.is_named_in(text) == is_named
