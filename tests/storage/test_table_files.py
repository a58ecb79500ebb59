import csv

import pyarrow as pa
import pyarrow.parquet as pq

from evenhand.storage.table_files import write_tables

FORMULAS = ["=1+1", " =A1", "+1+1", "-2-3", "@SUM(A1:A9)", "-cmd|' /C calc'!A0"]
ORDINARY = ["-5", "+49151", "@ann", "-dQw4-w_9", "a=b", "007", None]


def test_a_csv_keeps_formulas_from_running_and_says_so_and_all_else_stays_exact(tmp_path, caplog):
    table = pa.table({"item_id": FORMULAS + ORDINARY, "score": [-1.5] * 13})

    for name in "out.csv", "out.parquet":
        write_tables(iter([table]), tmp_path / name)

    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1:]
    assert rows == [[text or "", "-1.5"] for text in [f"'{formula}" for formula in FORMULAS] + ORDINARY]
    assert pq.read_table(tmp_path / "out.parquet") == table
    (said,) = caplog.messages
    assert said.startswith("6 value(s) would run as formulas")
