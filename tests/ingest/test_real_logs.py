"""What real logs need: filters, sessions, partitioned folders, impressions of their own, and long absences."""

import pyarrow.parquet as pq

from evenhand.pipeline.results import Sequences
from projects import at, march


def test_where_leaves_rows_out_without_making_them_unreadable(project):
    rows = [
        ("kept", "x", at(2), "2", "Firefox", "PT"),
        ("returned", "x", at(2), "-1", "Firefox", "PT"),
        ("uncounted", "x", at(2), "", "Firefox", "PT"),
        ("robot", "", "never", "1", "GoogleBot/2", "PT"),
        ("abroad", "x", at(2), "1", "Firefox", "it's"),
        ("plain", "x", at(2, 13), "0,5", "", "br"),
    ]
    project.write("logs/a.csv", rows, ("user", "item", "time", "quantity", "agent", "land"))
    rules = [{"column": "quantity", "above": 0}, {"column": "agent", "lacks": "bot"}]

    project.configure({"where": [*rules, {"column": "land", "one_of": ["pt", "BR"]}]}).steps(2, "ingest", "validate")

    assert [user for user, *_ in project.events(2)] == ["kept", "plain"]
    project.configure({"where": [{"column": "land", "none_of": ["PT", "br", "it's"]}]})
    assert "`where` leaves out all 6 rows" in project.error(1, "run", "--date", march(2))
    assert "`land` is not a number" in project.configure({"where": [{"column": "land", "below": 1}]}).error(1, "ingest")


def test_a_session_stands_in_for_a_missing_user_and_is_never_that_user(project):
    rows = [("7", "a", at(2, 1), "8"), ("NA", "b", at(2, 2), "7"), ("", "c", at(2, 3), ""), ("", "d", at(2, 4), "8")]
    project.write("logs/a.csv", rows, ("user", "item", "time", "Visit"))
    project.configure({"user": ["user", "visit"]})
    assert [user for user, *_ in project.events(2)] == ["7", "visit:7", "", "visit:8"]
    (project.folder / "gone.txt").write_text("visit:7")

    project.ok("forget", "--users", project.folder / "gone.txt")

    assert [item for _, item, _ in project.configure(timezone="Etc/UTC").events(2)] == ["a", "c", "d"]


def test_a_hive_folder_is_a_column_and_equal_files_in_two_of_them_both_count(project):
    for day in 2, 3:
        (project.folder / f"logs/dt={march(day)}/kind=a%2Fb").mkdir(parents=True)
        project.write(f"logs/dt={march(day)}/kind=a%2Fb/part-0.csv", [("a", "x")], ("user", "item"))
        (project.folder / f"logs/dt={march(day)}/_SUCCESS").write_text("{}")

    project.configure({"time": "dt", "where": [{"column": "kind", "one_of": "a/b"}]})

    assert [project.events(day) for day in (2, 3)] == [[("a", "x", at(day, 0))] for day in (2, 3)]


def test_impressions_in_their_own_table_are_one_exposure_with_their_click_whichever_comes_first(project):
    header = "user", "item", "shown_at", "slot", "explored"
    project.write("logs/clicks.csv", [("a", "z", at(1)), ("a", "x", at(2, 12.1)), ("b", "y", at(2, 12.1))])
    project.write("logs/shown-1.csv", [("b", "x", at(2), 1, 1)], header)
    project.configure(
        impressions={"path": "logs/shown-*.csv", "time": "shown_at", "position": "slot", "random": "explored"}
    ).ok("ingest")
    project.write("logs/shown-2.csv", [("a", "x", at(2), 4, 1), ("a", "y", at(2, 12.01), 5, 0)], header)

    project.run(2, "--data-only")

    counts = [(row["item_id"], row["clicks"], row["impressions"]) for row in project.rows("popularity")]
    assert counts == [("x", "1", "2"), ("y", "1", "2"), ("z", "1", "1")]
    tables = project.result(2, Sequences)
    visit = pq.read_table(tables.visits).to_pylist()[0]["visits"][1]["shown"]
    assert [(row["item"], row["place"], row["clicked"]) for row in visit] == [("x", 4, True), ("y", 5, False)]
    assert pq.read_table(tables.panel)["random"].to_pylist() == [[1]]


def test_a_file_that_the_config_moves_to_the_other_table_and_back_counts_once_as_what_it_now_is(project):
    project.write("logs/clicks.csv", [("a", "x", at(2))])
    project.write("logs/more.csv", [("b", "y", at(2))])
    project.write("logs/more-shown.csv", [("b", "z", at(2))])

    def counts(impressions):
        project.configure(impressions={"path": impressions}).run(2, "--data-only")
        return {row["item_id"]: (int(row["clicks"]), int(row["impressions"])) for row in project.rows("popularity")}

    assert counts("logs/more-*.csv") == {"x": (1, 1), "y": (1, 1), "z": (0, 1)}
    assert counts("logs/more*.csv") == {"x": (1, 1), "y": (0, 1), "z": (0, 1)}
    assert counts("logs/more-*.csv") == {"x": (1, 1), "y": (1, 1), "z": (0, 1)}


def test_an_overlong_id_and_too_many_values_are_refused_with_their_limits(project):
    project.write("logs/a.csv", [("a", "x" * 2001, at(2))])
    assert "longer than 2,000 characters" in project.error(1, "ingest")

    project.write("logs/a.csv", [("a", "x", at(2))])
    project.write("items.csv", [("x", "|".join(map(str, range(257))))], ("id", "tags"))
    project.configure(items={"path": "items.csv", "id": "id", "features": [{"name": "tags", "split": "|"}]})
    assert "item `x` has over 256 `tags` values" in project.error(1, "run", "--date", march(2))
