import math

import pytest

from evenhand.feature_stats.mutual_information import mutual_information


def test_copies_share_log_2_a_factorial_nothing_and_a_unique_feature_only_seems_to_inform(spark):
    rows = [(str(item), [[str(item % 2)], [str(item % 2)], [str(item // 2 % 4)], [str(item)]]) for item in range(64)]
    items = spark.createDataFrame(rows, "item_id string, features array<array<string>>")

    found = {
        (row.feature_a, row.feature_b): row
        for row in mutual_information(items, ["coin", "copy", "die", "serial"]).collect()
    }

    assert found["coin", "copy"].mi == pytest.approx(math.log(2))
    assert found["coin", "copy"].adjusted_mi > 0.6
    assert found["coin", "die"].mi == pytest.approx(0)
    assert found["die", "serial"].mi == pytest.approx(math.log(4))
    assert found["die", "serial"].adjusted_mi == 0
