"""Seeded random files and configs."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta, timezone

import pyarrow.parquet as pq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

from evenhand.config.loading import load_config
from evenhand.config.schema import config_schema
from evenhand.config.settings import Config
from evenhand.errors import UsageError
from evenhand.spark_jobs.reading import cells
from evenhand.spark_jobs.reading.conversion import Conversion, attempt
from evenhand.training.settings.recipe import RecipeSettings


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


IDS = st.text("ab07é€ ,;|\t\"'<=\\", min_size=1, max_size=8).filter(lambda text: text == text.strip())


def cells_of(folder, content):
    (folder / "log.csv").write_bytes(content)
    error = attempt(Conversion(folder / "log.csv", folder / "out.parquet", "", {"user": "user", "item": "item"}))
    return error or pq.read_table(folder / "out.parquet").to_pylist()


@seeded(60)
@given(
    rows=st.lists(st.fixed_dictionaries({"User": IDS, "item": IDS, "note": IDS}), min_size=1, max_size=6),
    header=st.permutations(["User", "item", "note"]),
    separator=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Export of clicks; by item\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_way_of_saving_a_table_gives_its_cells(tmp_path, rows, header, separator, quoting, ending, title, encoding):
    text = io.StringIO()
    writer = csv.DictWriter(text, header, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writeheader()
    writer.writerows(rows)

    found = cells_of(tmp_path, (title + text.getvalue()).encode(encoding))

    assert [dict(row["cells"]) for row in found] == [{"user": row["User"], "item": row["item"]} for row in rows]


@seeded(60)
@given(start=st.sampled_from([b"", b"user,item\n", b"user,item\na,b\n"]), junk=st.binary(max_size=60))
def test_any_bytes_give_rows_or_an_error_that_names_the_file(tmp_path, start, junk):
    found = cells_of(tmp_path, start + junk)

    assert all(row["cells"] or row["problem"] for row in found) if isinstance(found, list) else "log.csv" in str(found)


@seeded(3)
@given(st.lists(st.tuples(st.integers(10**9, 4 * 10**9), st.integers(-48, 56)), min_size=100, max_size=100))
def test_any_instant_is_read_from_each_of_its_spellings(spark, instants):
    rows = []
    for second, quarters in instants:
        instant = datetime.fromtimestamp(second, UTC)
        zoned = instant.astimezone(timezone(timedelta(minutes=15 * quarters))).isoformat()
        named = [f"{instant:{day} %H:%M:%S}" for day in ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y")]
        rows += [(text, second) for text in (zoned, *named, *(str(second * 1000**unit) for unit in range(4)))]
    frame = spark.createDataFrame(rows, "text string, second long")

    wrong = frame.where(~cells.microseconds(F.col("text"), "UTC", None).eqNullSafe(F.col("second") * 10**6))

    assert wrong.collect() == []


LEAST = {"name": "n", "home": "h", "events": {"path": "p", "user": "u", "item": "i", "time": "t"}}
SECTIONS = config_schema()["$defs"]
KEYS = st.sampled_from(
    sorted({"kind", *RecipeSettings.model_fields, *SECTIONS["Condition"]["properties"], "outcome", "where"})
)
SCALARS = (
    st.none() | st.booleans() | st.integers(-1, 99) | st.floats() | st.sampled_from(["", "auto", "queue", "u2u", "%"])
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=5
)
CHANGES = st.one_of(
    st.dictionaries(st.sampled_from(sorted(Config.model_fields)), VALUES, max_size=2),
    st.dictionaries(KEYS, VALUES, max_size=2).map(lambda entry: {"models": [{"recipe": "auto"} | entry]}),
    st.dictionaries(st.sampled_from(sorted(SECTIONS["Events"]["properties"])), VALUES, max_size=2).map(
        lambda events: {"events": LEAST["events"] | events}
    ),
)


@seeded(600)
@given(CHANGES)
def test_any_config_loads_or_gets_one_line(tmp_path, changes):
    (tmp_path / "c.yaml").write_text(json.dumps(LEAST | changes))
    try:
        outcome = load_config(tmp_path / "c.yaml").name
    except UsageError as error:
        outcome = str(error)

    assert outcome
    assert "\n" not in outcome
