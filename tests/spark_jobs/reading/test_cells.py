from datetime import UTC, datetime

import pytest
from pyspark.sql import functions as F

from evenhand.spark_jobs.reading import cells
from evenhand.spark_jobs.settings import MISSING

INSTANT = 1_700_000_000 * 10**6  # 2023-11-14 22:13:20 UTC


def read(spark, reader, texts):
    frame = spark.createDataFrame([(text,) for text in texts], "text string")
    return dict(frame.select("text", reader(F.col("text"))).collect())


def test_every_spelling_of_an_instant_is_that_instant(spark):
    expected = dict.fromkeys(
        [
            "1700000000", "1700000000000", "1700000000000000", "1700000000000000000", "1700000000.0", "1.700000000E9",
            "2023-11-14T22:13:20Z", "2023-11-15T07:13:20+09:00", "2023-11-15T07:13:20+0900", "2023-11-14 22:13:20+00",
            "2023-11-14 22:13:20 UTC", "2023-11-14 17:13:20", "2023-11-14T17:13:20.000000000",
            "2023/11/14 17:13:20", "14 Nov 2023 17:13:20", "November 14, 2023 17:13:20", "14-NOV-2023 17:13:20",
        ],
        INSTANT,
    ) | {
        "1700000000.25": INSTANT + 250_000,
        "1700000000000001999": INSTANT + 1,
        "2023-11-14T22:13Z": INSTANT - 20 * 10**6,
        "2023-11-14": int(datetime(2023, 11, 14, 5, tzinfo=UTC).timestamp()) * 10**6,
    }  # fmt: skip

    assert read(spark, lambda text: cells.microseconds(text, "America/New_York", None), expected) == expected


def test_what_is_not_clearly_a_time_is_never_guessed(spark):
    texts = [
        "10:30",
        "",
        "03/04/2026",
        "2026",
        "20260304",
        "20260304103000",
        "0",
        "1.70E+12",
        "2026-02-30",
        "9999-12-31",
        "today",
    ]

    found = read(spark, lambda text: cells.is_plausible(cells.microseconds(text, "UTC", None)), texts)

    assert not any(found.values())


@pytest.mark.parametrize(
    ("time_format", "text"),
    [
        ("%d/%m/%Y %H:%M:%S", "15/11/2023 7:13:20"),
        ("%m/%d/%y at %I:%M:%S %p", "11/15/23 at 07:13:20 AM"),
        ("%Y%m%d%H%M%S", "20231115071320"),
        ("%d/%b/%Y:%H:%M:%S %z", "14/Nov/2023:23:13:20 +0100"),
    ],
)
def test_a_stated_format_is_read_in_the_configs_zone_unless_it_has_its_own(spark, time_format, text):
    assert read(spark, lambda column: cells.microseconds(column, "Asia/Tokyo", time_format), [text]) == {text: INSTANT}


def test_ids_stay_text(spark):
    kept = ["007", "7", "1e5", "9007199254740993", "007.0", "1.50", "Na", "=1+1"]
    expected = dict(zip(kept, kept, strict=True)) | {"13995.0": "13995"} | dict.fromkeys(["", "NA", "null", "\\N"])

    assert read(spark, lambda text: cells.identifier(text, MISSING), expected) == expected


def test_an_outcome_has_one_meaning_however_it_is_written(spark):
    expected = dict.fromkeys(["1", "1.0", "1.00E+00", "\uff11", "true", "TRUE"], "1") | {
        "False": "0",
        "4.5": "4.5",
        "Click": "click",
    }

    assert read(spark, cells.outcome, expected) == expected


def test_a_number_is_read_as_a_spreadsheet_shows_it_unless_it_is_in_doubt(spark):
    expected = dict.fromkeys(["1300.5", "1300,5", "1,300.50", "1.300,5", "1 300,5", "$1,300.50", "1300,50 €"], 1300.5)
    expected |= {"1,300,000": 1_300_000, "1'300": 1300} | dict.fromkeys(["1,300", "1,2,3", "cheap", "inf", ""])

    assert read(spark, cells.number, expected) == expected
