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
