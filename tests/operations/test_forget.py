import pyarrow.parquet as pq
from safetensors.numpy import load_file

from projects import SMALL, at, taste_log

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
