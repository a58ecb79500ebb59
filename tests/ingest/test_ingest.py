import shutil

import pyarrow.parquet as pq
import pytest

from projects import Project, at, march

MONDAY = [("a", "x", at(2, 9)), ("b", "y", at(2, 10))]
TUESDAY = [("a", "z", at(3))]


def test_a_file_counts_once_whatever_its_names_and_markers_are_ignored(project):
    shutil.copy(project.write("logs/one.csv", MONDAY + MONDAY), project.folder / "logs/again.csv")
    project.write("logs/header-only.csv", [])
    for name in "_SUCCESS", ".hidden.csv", "upload.csv.part":
        (project.folder / "logs" / name).write_text("junk")
    (project.folder / "logs/empty.csv").touch()

    assert project.events(2) == MONDAY


def test_a_file_that_is_overwritten_or_removed_loses_nothing_until_it_is_replaced(project):
    project.write("logs/clicks.csv", MONDAY)
    project.ok("ingest")
    file = project.write("logs/clicks.csv", [*TUESDAY, ("a", "wrong", at(3))])
    assert "clicks.csv has come back without 2 row(s)" in project.ok("ingest").err

    project.write("logs/clicks.csv", TUESDAY)
    project.ok("ingest", "--replace", file)
    project.ok("ingest", "--replace", file)
    file.unlink()

    assert project.events(2) == MONDAY
    assert project.events(3) == TUESDAY


def test_days_are_derived_again_for_another_zone_when_the_source_is_gone(project):
    late = project.write("logs/a.csv", [("a", "x", "2026-03-01T23:30:00-05:00")])
    assert project.events(2) == [("a", "x", at(2, 4.5))]
    late.unlink()

    assert project.configure(timezone="America/New_York").events(1) == [("a", "x", at(2, 4.5))]
    assert "`step`, which was not kept" in project.configure({"order": "step"}).error(2, "ingest")


def test_late_events_join_their_own_day_and_make_its_run_stale(project):
    project.write("logs/a.csv", MONDAY + TUESDAY)
    for day in 2, 3:
        project.steps(day, "ingest")
    project.write("logs/late.csv", [("c", "x", at(3, 23)), ("c", "x", at(4))])

    project.steps(4, "ingest")

    assert project.states() == {2: "partial", 3: "stale", 4: "partial"}
    assert project.events(3) == [*TUESDAY, ("c", "x", at(3, 23))]


def test_unreadable_rows_are_kept_and_stop_the_day_on_every_try(project):
    good = [(f"u{user}", "x", at(2)) for user in range(97)]
    file = project.write("logs/a.csv", [*good, ("a", "x", "10:30"), ("a", "x", ""), ("a", "NA", at(2)), ("", "", "")])
    project.write("logs/b.csv", TUESDAY)

    message = project.error(1, "run", "--date", march(2))

    assert "3.0% of the rows" in message
    assert "logs/a.csv: column `time`" in message
    assert project.error(1, "run", "--date", march(2)).startswith(message.partition("results are in")[0])
    kept = pq.read_table(next(project.folder.glob("home/data/events/*/unreadable"))).to_pylist()
    assert {(row["file"], row["line"]) for row in kept} == {
        ("logs/a.csv", line) for line in ("a,x,10:30", "a,x,", f"a,NA,{at(2)}")
    }
    project.steps(3, "ingest", "validate")
    project.write("logs/a.csv", good)
    project.ok("ingest", "--replace", file)
    project.steps(2, "ingest", "validate")


def test_an_ambiguous_date_asks_for_its_format(project):
    project.write("logs/a.csv", [("a", "x", "03/04/2026")])

    message = project.error(1, "ingest")

    assert all(part in message for part in ("logs/a.csv", "`time`", "events.time_format", "03/04/2026"))
    assert project.configure({"time_format": "%m/%d/%Y"}).events(4) == [("a", "x", at(4, 0))]


def test_an_outcome_that_matches_no_row_lists_the_values_found(project):
    rows = [("a", "x", at(2, 1), "view"), ("a", "y", at(2, 2), "Buy"), ("a", "z", at(2, 3), "view")]
    project.write("logs/a.csv", rows, ("user", "item", "time", "did"))

    message = project.configure({"outcome": {"column": "did", "positive": ["click"]}}).error(2, "ingest")

    assert "['view', 'buy']" in message
    project.configure({"outcome": {"column": "did", "positive": ["BUY"]}})
    assert [row["positive"] for row in project.rows("events", "--date", march(2))] == ["false", "true", "false"]


def test_ratings_count_from_a_threshold(project):
    rows = [("a", "x", at(2, hour), rating) for hour, rating in enumerate(["3.5", "4", "4.5", ""])]
    project.write("logs/a.csv", rows, ("user", "item", "time", "stars"))
    project.configure({"outcome": {"column": "stars", "at_least": 4}})

    assert [row["positive"] for row in project.rows("events", "--date", march(2))] == ["false", "true", "true", "false"]


def test_a_glob_is_one_only_in_the_config(tmp_path, spark):
    project = Project(tmp_path / "a [b] {{ c }} 100%").configure({"path": "logs/*.csv"})
    project.write("logs/a.csv", MONDAY)
    project.write("logs/b.txt", [("c", "x", at(2))])

    assert project.events(2) == MONDAY


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("x", "1"), ("x", "1"), ("y", "1"), ("y", "2")], "item `y` is listed 2 times"),
        ([("x", "cheap")], "items.csv: column `price`: `cheap` is not a number"),
        ([("", "1")], "items.csv: a row has no `id`"),
        ([("X", "1")], "The log has ids like ['x', 'y'], and the catalogue ['X']"),
    ],
)
def test_a_faulty_catalogue_is_refused_with_its_cause(project, rows, expected):
    project.write("logs/a.csv", MONDAY)
    project.write("items.csv", rows, ("id", "price"))
    project.configure(items={"path": "items.csv", "id": "id", "features": [{"name": "price", "kind": "number"}]})

    assert expected in project.error(1, "run", "--date", march(2))


def test_replace_withdraws_every_earlier_version_of_the_day_and_no_other_nights(project):
    def deliver(*rows, options=()):
        file = project.write("logs/clicks.csv", [("u", item, at(day)) for item, day in rows])
        return project.ok("ingest", *(["--replace", file, *options] if options != () else [])).err

    deliver(("a", 1), ("b", 1), ("c", 1), ("spilt", 2))
    assert "is kept" in deliver(("bad", 2), ("d", 2), ("e", 2), options=[])
    deliver(("worse", 2), ("d", 2), ("e", 2))
    deliver(("d", 2), ("e", 2), options=[])
    deliver(("misdated", 9))
    deliver(("misdated", 3), options=["--covering", march(9)])

    assert [sorted(item for _, item, _ in project.events(day)) for day in (1, 2)] == [list("abc"), ["d", "e", "spilt"]]
    assert f"to {march(3)}," in project.ok("ingest").out


def test_a_catalogues_repeated_header_and_its_total_are_no_items(project):
    project.write("logs/a.csv", MONDAY)
    project.write(
        "items.csv", [("x", "a", 1), ("id", "kind", "price"), ("y", "", 2), ("Total", "", 3)], ("id", "kind", "price")
    )
    project.configure(
        items={"path": "items.csv", "id": "id", "features": ["kind", {"name": "price", "kind": "number"}]}
    )

    project.steps(2, "ingest")

    items = pq.read_table(next(project.folder.glob("home/data/catalogues/*/items")))
    assert sorted(items["item_id"].to_pylist()) == ["x", "y"]


def test_an_item_named_total_that_has_a_date_is_kept(project):
    project.write("logs/a.csv", MONDAY)
    project.write("items.csv", [("x", march(1)), ("Total", march(1))], ("id", "listed"))
    project.configure(items={"path": "items.csv", "id": "id", "available_from": "listed"})

    project.steps(2, "ingest")

    items = pq.read_table(next(project.folder.glob("home/data/catalogues/*/items")))
    assert sorted(items["item_id"].to_pylist()) == ["Total", "x"]


def test_a_file_that_the_config_moves_between_the_tables_counts_in_one_only(project):
    project.write("logs/clicks.csv", MONDAY[:1])
    project.write("logs/unsure.csv", MONDAY[1:])
    project.write("shown.csv", [("c", "z", at(2))])

    def clicks_with(impressions):
        project.configure(impressions={"path": impressions})
        return sorted((row["item_id"], row["positive"]) for row in project.rows("events", "--date", march(2)))

    assert clicks_with("shown.csv") == [("x", "true"), ("y", "true"), ("z", "false")]
    assert clicks_with("logs/unsure.csv") == [("x", "true"), ("y", "false"), ("z", "false")]
    assert clicks_with("shown.csv") == [("x", "true"), ("y", "true"), ("z", "false")]
