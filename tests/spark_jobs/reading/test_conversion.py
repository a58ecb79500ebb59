"""A file as people really save it holds the same cells as a clean one."""

import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand.spark_jobs.errors import DataError, MissingColumnError
from evenhand.spark_jobs.reading.conversion import Conversion, convert, convert_all

COLUMNS = {"events.user": "user_id", "events.item": "item"}
CLEAN = 'user_id,item,note\n007,café,x\n9007199254740993,"a,""b""",y\n'
CELLS = [{"user_id": "007", "item": "café"}, {"user_id": "9007199254740993", "item": 'a,"b"'}]
MANY = "a,b,c\n" * 50


def converted(folder, content, name="log.csv", columns=COLUMNS):
    if content is not None:
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    convert(Conversion(folder / name, folder / "out.parquet", "source", columns))
    rows = pq.read_table(folder / "out.parquet").to_pylist()
    return [dict(row["cells"]) for row in rows if row["cells"]], [row["problem"] for row in rows if row["problem"]]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="BOM"),
        pytest.param(CLEAN.encode("utf-16"), id="UTF-16"),
        pytest.param(CLEAN.encode("cp1252"), id="cp1252"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r", 1), id="mixed line ends"),
        pytest.param(CLEAN.replace("\n", "\n\n  \n"), id="blank rows"),
        pytest.param(CLEAN.replace("\n", ",\n"), id="trailing separator"),
        pytest.param(CLEAN.replace("user_id,", "User_ID ,"), id="header case and space"),
        pytest.param("Clicks by item,,\n\n" + CLEAN, id="title"),
        pytest.param('user_id;item\n007;café\n9007199254740993;"a,""b"""', id="semicolons"),
        pytest.param('item\tuser_id\ncafé\t007\n"a,""b"""\t9007199254740993\n', id="tabs in another order"),
        pytest.param(CLEAN.replace(",x", ',"two\nlines"'), id="line break in another column"),
    ],
)
def test_delimited_text(tmp_path, content):
    assert converted(tmp_path, content) == (CELLS, [])


def test_gzip_and_a_name_that_looks_like_a_pattern(tmp_path):
    assert converted(tmp_path, gzip.compress(CLEAN.encode()), "it's [1]*.CSV.GZ") == (CELLS, [])


def test_json_lines_keep_large_numbers_and_count_broken_lines(tmp_path):
    lines = [json.dumps(CELLS[0]), "", '{"user_id": 1, "it', json.dumps({"item": 'a,"b"', "user_id": 9007199254740993})]

    assert converted(tmp_path, "\n".join(lines), "log.jsonl") == (CELLS, ["not a JSON object"])


@pytest.mark.parametrize(
    ("kind", "legacy", "text"),
    [
        (pa.timestamp("ns"), False, "2023-11-14 22:13:20"),
        (pa.timestamp("ms", "Asia/Tokyo"), False, "2023-11-14 22:13:20+00"),
        (pa.timestamp("ns"), True, "2023-11-14 22:13:20Z"),
    ],
)
def test_parquet_times_say_whether_they_are_instants(tmp_path, kind, legacy, text):
    table = pa.table({"USER_ID": [2**53 + 1], "item": pa.array([datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)], kind)})
    pq.write_table(table, tmp_path / "log.parquet", use_deprecated_int96_timestamps=legacy)

    assert converted(tmp_path, None, "log.parquet") == ([{"user_id": "9007199254740993", "item": text}], [])


@pytest.mark.parametrize("content", ["user_id,item\n", "\n\n", b"\xef\xbb\xbf"])
def test_a_file_with_no_rows_has_no_cells(tmp_path, content):
    assert converted(tmp_path, content) == ([], [])


def test_rows_of_the_wrong_length_are_counted_once_each(tmp_path):
    assert converted(tmp_path, CLEAN + "a\nb,c,d,e,f\n") == (CELLS, ["missing columns", "too many columns"])


@pytest.mark.parametrize("rest", ["", 'a,"b",c\n' + MANY])
def test_an_unclosed_quote_is_an_error_and_swallows_nothing(tmp_path, rest):
    with pytest.raises(DataError, match=r"log\.csv, line 4: a quote"):
        converted(tmp_path, CLEAN + 'a,b,"c\n' + MANY + rest)


def test_a_missing_column_names_the_file_the_setting_and_a_near_match(tmp_path):
    with pytest.raises(
        MissingColumnError, match=r"log\.csv has no column `user_id` \(events\.user\)\. Did you mean `userid`"
    ):
        converted(tmp_path, "userid,item\n1,2\n")


def test_a_truncated_gzip_is_an_error_that_names_the_file(tmp_path, spark):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress((CLEAN + MANY).encode())[:-12])

    with pytest.raises(DataError, match=r"cut\.csv\.gz cannot be read"):
        convert_all(spark, [Conversion(tmp_path / "cut.csv.gz", tmp_path / "out.parquet", "source", COLUMNS)])


NESTED = [{"user": {"id": cells["user_id"], "tags": ["a"]}, "Item": cells["item"]} for cells in CELLS]


@pytest.mark.parametrize("name", ["log.jsonl", "array.json", "log.parquet"])
def test_nested_fields_are_named_with_dots(tmp_path, name):
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, [*NESTED, {"user": None}])))
    (tmp_path / "array.json").write_text(json.dumps([*NESTED, {}], indent=2))
    pq.write_table(pa.Table.from_pylist([*NESTED, {}]), tmp_path / "log.parquet")

    found, problems = converted(tmp_path, None, name, {"user": "user.id", "item": "item"})

    assert [list(row.values()) for row in found] == [*(list(row.values()) for row in CELLS), [None, None]]
    assert not problems


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("log.csv", "x" * 3_000_000, "line 1: it is longer than 2,000,000"),
        ("log.csv", CLEAN + MANY + "a,b," + "x" * 3_000_000 + "\n" + MANY, "line 54: it is longer than 2,000,000"),
        ("log.jsonl", "{}\n" + json.dumps({"item": "x" * 3_000_000}), "line 2: it is longer than 2,000,000"),
        ("log.json", '[{"item": 1}, {"it', "cannot be read"),
        ("log.parquet", CLEAN, "cannot be read"),
        ("log.xlsx", "PK", "Save it as CSV"),
    ],
    ids=["long header", "long row", "long object", "cut array", "not Parquet", "spreadsheet"],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, content, expected):
    with pytest.raises(DataError, match=f"{name}.*{expected}"):
        converted(tmp_path, content, name)
