"""Great Expectations' verdict on one day, from the aggregates that Spark computed at ingest."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.core.expect_column_values_to_be_between import ExpectColumnValuesToBeBetween

from .settings import Check, CheckSettings


@dataclass(frozen=True)
class DayVolume:
    events: int
    silent_hours: float  # from the last event to the end of the day
    clicks: int | None = None  # where they are delivered apart from the impressions


def check_day(
    day: DayVolume, earlier: Sequence[DayVolume], unreadable_share: float, window_clicks: int, settings: CheckSettings
) -> list[Check]:
    """Check a day beside the window's earlier days that have events."""
    bounds: dict[str, tuple[float, float | None, float | None]] = {
        "unreadable_share": (unreadable_share, None, settings.max_unreadable_share),
        "events": (day.events, 1, None),
        "window_clicks": (window_clicks, 1, None),
    }
    usual = median(volume.events for volume in earlier) if earlier else 0
    if earlier and usual >= settings.min_usual_events:
        bounds["volume_share"] = (day.events / usual, settings.min_volume_share, None)
        if all(volume.silent_hours <= settings.max_silent_hours for volume in earlier):
            bounds["silent_hours"] = (day.silent_hours, None, settings.max_silent_hours)
        if day.clicks is not None:
            shown = [volume.events - (volume.clicks or 0) for volume in (day, *earlier)]
            for kind, counts in ("clicks", [volume.clicks or 0 for volume in (day, *earlier)]), ("impressions", shown):
                if median(counts[1:]):
                    bounds[f"{kind}_share"] = (counts[0] / median(counts[1:]), settings.min_volume_share, None)

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("aggregates").add_dataframe_asset("day")
    facts = pd.DataFrame([{name: float(observed) for name, (observed, _, _) in bounds.items()}])
    batch = asset.add_batch_definition_whole_dataframe("day").get_batch({"dataframe": facts})
    checks = []
    for name, (observed, least, most) in bounds.items():
        result = batch.validate(ExpectColumnValuesToBeBetween(column=name, min_value=least, max_value=most))
        checks.append(Check(name, observed, least, most, bool(result.success)))
    return checks
