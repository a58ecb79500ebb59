import pytest
from pyspark.sql import functions as F

from evenhand.spark_jobs.deriving.holdout import Holdout, HoldoutSampler
from evenhand.spark_jobs.deriving.sequences import cap_clicks, click_sequences, heavy_users

SCHEMA = "user_id string, item_id string, time long"


def clicks(frame):
    nothing = F.lit(None).cast("string")
    flags = {"positive": F.lit(True), "random": F.lit(False), "follows": F.lit(False)}
    return frame.withColumns({"order": nothing, "outcome": nothing, **flags})


def test_tied_clicks_take_an_order_that_is_stable_and_unrelated_to_ids(spark):
    rows = [(user, f"{item:02d}", 5) for user in "ab" for item in range(20)]

    once, again = (
        {
            row.user_id: row["items"]
            for row in click_sequences(clicks(spark.createDataFrame(given, SCHEMA)), shards).collect()
        }
        for given, shards in ((rows, 1), (rows[::-1], 3))
    )

    assert once == again
    assert once["a"] != once["b"]
    assert sorted(once["a"]) not in (once["a"], once["a"][::-1])


def test_a_robot_keeps_one_click_on_each_of_its_latest_items(spark):
    item = F.when(F.col("id") % 1000 == 0, F.col("id").cast("string")).otherwise("crowned")
    robot = spark.range(1_000_000).select(
        F.lit("robot").alias("user_id"), item.alias("item_id"), F.col("id").alias("time")
    )
    people = spark.createDataFrame(
        [(user, "x", time) for user in ("person", None) for time in range(3)] + [(None, "x", 9)], SCHEMA
    )
    events = clicks(robot.union(people))

    capped = cap_clicks(events, heavy_users(events, 3), 3).groupBy("item_id").count()

    assert dict(capped.collect()) == {"crowned": 1, "999000": 1, "998000": 1, "x": 7}


def sampler(events):
    events = events.withColumn("day", F.floor(F.col("time") / 100))
    return HoldoutSampler(
        events, click_sequences(events, 1), click_by_click=False, floors={"clicks": 3, "impressions": 10}
    )


def visits(spark, users_a_day, days):
    """Everyone clicks on day 0, and once more. No two of those clicks share an item, so all weigh the same."""
    users = [(f"u{day}-{user}", day) for day in range(1, days) for user in range(users_a_day)]
    return clicks(
        spark.createDataFrame(
            [row for user, day in users for row in ((user, "first", 0), (user, user, 100 * day))], SCHEMA
        )
    )


@pytest.mark.parametrize(
    ("users_a_day", "days", "held_days", "is_sufficient"),
    [(500, 4, 1, True), (250, 16, 2, True), (160, 12, 3, True), (160, 11, 1, False)],
)
def test_the_holdout_grows_until_it_is_sufficient_within_a_quarter_of_the_days(
    spark, users_a_day, days, held_days, is_sufficient
):
    holdout = sampler(visits(spark, users_a_day, days)).choose([100 * day for day in range(days)], ["clicks"])

    assert (holdout.start, holdout.is_sufficient) == (100 * (days - held_days), is_sufficient)


def test_the_panel_has_returning_users_with_nothing_of_the_holdout_in_their_history(spark):
    rows = [
        ("back", "a", 1),
        ("back", "b", 2),
        ("back", "hot", 10),
        ("back", "hot", 11),
        ("back", "rare", 12),
        ("gone", "a", 9),
    ]
    rows += [("new", "hot", 10), (None, "hot", 11), (None, "hot", 12)]
    events = clicks(spark.createDataFrame(rows, SCHEMA))

    (row,) = sampler(events).panel(Holdout(10, "clicks", 0)).collect()

    assert (row.user_id, row.history, row.targets, row.clicks) == ("back", ["a", "b"], ["hot", "rare"], [1 / 5, 1 / 3])


def test_a_wholesaler_weighs_as_much_as_three_rare_targets(spark):
    rows = [("big", "a", 1), *(("big", f"rare {n}", 10) for n in range(60))]

    (row,) = sampler(clicks(spark.createDataFrame(rows, SCHEMA))).panel(Holdout(10, "clicks", 0)).collect()

    assert row.clicks == pytest.approx([1 / 60] * 60)


def test_ties_follow_an_order_that_is_written_with_decimal_commas(spark):
    rows = [("a", order, 5) for order in ("10,5", "9,5", "2")]
    events = clicks(spark.createDataFrame(rows, SCHEMA)).withColumn("order", F.col("item_id"))

    assert click_sequences(events, 1).first()["items"] == ["2", "9,5", "10,5"]
