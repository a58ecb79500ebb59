import pytest

from evenhand.errors import UsageError
from evenhand.ingest.id_lists import read_ids


@pytest.mark.parametrize(
    "text",
    ["007\r\n12.0\r\n\r\n", "\ufeffUser\n007\n12\n", "name;user_id\nx;12\ny;007\n", '"007"\n 12 \n007'],
)
def test_a_list_of_ids_may_be_a_table_or_bare_lines(tmp_path, text):
    (tmp_path / "ids.csv").write_text(text, encoding="utf-8", newline="")

    assert read_ids(tmp_path / "ids.csv", ["user", "user_id"]) == ["007", "12"]


def test_a_table_without_the_id_column_is_refused(tmp_path):
    (tmp_path / "ids.csv").write_text("customer,name\n7,x\n")

    with pytest.raises(UsageError, match="has no column `user`"):
        read_ids(tmp_path / "ids.csv", ["user"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ids.txt", "customer|name\n7|Ann\n"),
        ("ids.txt", "7|Ann\n"),
        ("ids.jsonl", '{"customer": 7}\n'),
        ("ids.txt", '{"customer": 7}\n'),
        ("ids.jsonl", '{"user": 7}\n{"customer": 8}\n'),
        ("ids.json", '["7"]'),
    ],
)
def test_what_is_more_than_an_id_is_never_taken_for_one(tmp_path, name, text):
    (tmp_path / name).write_text(text)

    with pytest.raises(UsageError, match="`user`"):
        read_ids(tmp_path / name, ["user"])


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("ids.csv", "user\nauth0|7\n", ["auth0|7"]),
        ("ids.txt", "user|name\n7|Ann\n", ["7"]),
        ("ids.json", '{"user": ["7", "8"]}', ["7", "8"]),
    ],
)
def test_a_header_or_a_key_says_where_the_ids_are(tmp_path, name, text, ids):
    (tmp_path / name).write_text(text)

    assert read_ids(tmp_path / name, ["user"]) == ids
