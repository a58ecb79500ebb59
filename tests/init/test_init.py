import csv
from datetime import timedelta

import pytest

from evenhand.cli import main
from evenhand.config.loading import load_config
from evenhand.errors import UsageError
from evenhand.init.columns import describe_events, describe_items
from evenhand.init.draft import Draft
from projects import MARCH, at


def write(file, header, rows, delimiter=","):
    file.parent.mkdir(exist_ok=True)
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([header.split(","), *rows])
    return file


def drafted(folder, header, *rows):
    draft = Draft()
    describe_events(draft, [write(folder / "log.csv", header, rows)], {})
    return {name.removeprefix("events."): line.value for name, line in draft.lines.items() if line.is_on}, draft.edits


def test_a_shop_that_closes_on_sundays_and_sells_the_same_things_again(tmp_path, spark, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    days = [day for day in range(1, 24) if (MARCH + timedelta(day - 1)).weekday() != 6]
    for day in days:
        rows = [(f"c{n}", f"p{n % 5 + day % 2}", at(day), "2") for n in range(30)]
        write(tmp_path / f"it's: #1/orders-{day:02d}.csv", "Customer ID,StockCode,InvoiceDate,Quantity", rows, ";")
    items = [(f"p{n}", f"Thing, no. {n}", f"a|b{n % 3}", f"{n}.5", f"m{n % 4}", "EUR") for n in range(99)]
    write(tmp_path / "items.csv", "stock_code,title,tags,price,maker,currency", items)
    logs = sorted(str(file.relative_to(tmp_path)) for file in tmp_path.glob("it*/*.csv"))

    assert main(["init", *logs, "--items", "items.csv", "-c", "conf/shop.yaml"]) == 0

    config, out = load_config(tmp_path / "conf/shop.yaml"), capsys.readouterr().out
    assert list(config.events.columns().values()) == ["Customer ID", "StockCode", "InvoiceDate"]
    assert (config.events.path, config.items.id) == ("../it's: #1/orders*.csv", "stock_code")
    features = [(feature.name, feature.kind, feature.split) for feature in config.items.features]
    assert features == [("tags", "category", "|"), ("price", "number", None), ("maker", "category", None)]
    assert (config.window_days, config.quiet_days, config.candidates.exclude_seen) == (28, ("sunday",), False)
    assert "from 2026-03-02 to 2026-03-23" in out
    assert "570 clicks by 30 users on 6 items" in out
    assert out.endswith("Next: evenhand run -c conf/shop.yaml --date 2026-03-23\n")
    assert [file.name for file in (tmp_path / "conf").iterdir()] == ["shop.yaml"]
    assert main(["init", *logs, "-c", "conf/shop.yaml"]) == 2


def test_an_ambiguous_column_is_left_open_and_nothing_runs_until_it_is_filled(tmp_path, capsys):
    log = write(tmp_path / "log.csv", "user_id,product_id,parent_item_id,date", [("a", "x", "y", "03/04/2026")])

    assert main(["init", str(log), "-c", str(tmp_path / "c.yaml")]) == 0

    out = " ".join(capsys.readouterr().out.split())
    assert "Fill in `events.item`. It could be product_id or parent_item_id." in out
    assert "Fill in `events.time_format`. Times like `03/04/2026`" in out
    with pytest.raises(UsageError, match="`item` is still"):
        load_config(tmp_path / "c.yaml")


def test_impressions_sessions_and_columns_that_only_sound_like_times(tmp_path):
    header = "userId,session_id,click_video_id,time_ms,play_time_ms,session_start,is_click,slot,is_rand"
    found, edits = drafted(tmp_path, header, ("", "s", "v", 1650812741436, 61802, 1650812741000, "TRUE", 3, 0))

    assert found == {
        "user": ["userId", "session_id"],
        "item": "click_video_id",
        "time": "time_ms",
        "outcome": {"column": "is_click", "positive": [1]},
        "position": "slot",
        "random": "is_rand",
    }
    assert not edits


@pytest.mark.parametrize(
    ("column", "values", "question"),
    [
        ("rating", ["4.5", "1"], "uncomment `events.outcome`"),
        ("event_type", ["view", "purchase"], "Fill in `events.outcome`"),
        ("quantity", ["3", "-3"], "uncomment `events.where`"),
        ("position", ["0", "1"], "uncomment `events.order`"),
    ],
)
def test_a_column_that_could_change_what_a_row_means_gets_a_question(tmp_path, column, values, question):
    _, (edit,) = drafted(tmp_path, f"user,item,ts,{column}", *(("a", "x", at(1), value) for value in values))

    assert question in edit


def test_a_catalogue_below_a_title_is_understood(tmp_path):
    draft = Draft()
    (tmp_path / "items.csv").write_text("Our range, March\n\nID;Colour;Listed\n1;red;2026-01-01\n2;red;\n3;blue;\n")

    describe_items(draft, [tmp_path / "items.csv"])

    assert (draft.value("items.id"), draft.value("items.features")) == ("ID", ["Colour"])
    assert "uncomment `items.available_from`" in draft.edits[0]


def test_repeats_within_a_session_are_seen(tmp_path, spark, capsys):
    rows = [(f"s{n}", f"p{(n + turn % 2) % 9}", at(1 + n % 3, 9 + turn)) for n in range(60) for turn in range(3)]

    assert (
        main(
            ["init", str(write(tmp_path / "log.csv", "session_id,item_id,time", rows)), "-c", str(tmp_path / "c.yaml")]
        )
        == 0
    )

    assert "33% of the clicks repeat" in capsys.readouterr().out
    assert not load_config(tmp_path / "c.yaml").candidates.exclude_seen


@pytest.mark.parametrize(
    ("times", "is_asked"),
    [
        (["2026-03-01", "2026-03-02"], True),
        (["2026-03-01 00:00:00", "2026-03-02T00:00:00.000+09:00"], True),
        (["1772323200", "1772409600000", "1772496000"], True),
        (["2026-03-01 00:00:00", "2026-03-02 00:00:01"], False),
        (["2026-03-01T10:00Z"], False),
        (["1772323200", "1772409601"], False),
    ],
)
def test_times_that_are_only_dates_raise_the_question_of_an_order(tmp_path, times, is_asked):
    rows = [("a", "x", time, 1) for time in times]

    assert ["uncomment `events.order`" in edit for edit in drafted(tmp_path, "user,item,ts,n", *rows)[1]] == [
        True
    ] * is_asked
    assert not drafted(tmp_path, "user,item,ts,seq", *rows)[1]
