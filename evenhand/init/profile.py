"""What a whole log looks like, and the settings that follow from that."""

from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

import numpy as np
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from evenhand.config.policies import CheckSettings
from evenhand.config.settings import WEEKDAYS
from evenhand.days import hours_until_end
from evenhand.errors import UsageError
from evenhand.guards.day_rules import DayFacts, completeness_checks, gap_check
from evenhand.init.draft import Draft
from evenhand.spark_jobs.reading.events import day_facts
from evenhand.spark_jobs.session import cached

# A window is long enough once it holds so many clicks. Under four weeks it must hold far more.
WINDOWS = {7: 1_000_000, 14: 1_000_000} | dict.fromkeys([28, 56, 90, 180, 365, 730, 1825, 3650], 100_000)
MOST_REPEATS_EXCLUDED = 0.1
FEWEST_LATE_RETURNS = 0.05
WEEKS_LOOKED_AT = 8


@dataclass(frozen=True)
class Profile:
    days: dict[date, DayFacts]  # in order
    clicks: dict[date, int]
    users: int
    item_clicks: dict[int, int]  # how many items have each number of clicks
    repeats: float  # the share of clicks on an item that the user had clicked before
    gaps: dict[int, int]  # how often a user came back after each number of days

    @classmethod
    def of(cls, events: DataFrame, timezone: str) -> "Profile":
        with cached(events):
            days = sorted(day_facts(events).collect())
            if not any(day.user_clicks for day in days):
                raise UsageError("The log has no click by a known user.")
            clicks = events.where("positive")
            items = clicks.groupBy("item_id").agg(F.count("*").alias("clicks")).groupBy("clicks").count().collect()
            known = clicks.where(F.col("user_id").isNotNull()).repartition("user_id")
            visits = (
                known.withColumn(
                    "is_repeat", F.row_number().over(Window.partitionBy("user_id", "item_id").orderBy("time")) > 1
                )
                .groupBy("user_id", "day")
                .agg(F.count_if("is_repeat").alias("repeats"))
                .withColumn("gap", F.datediff("day", F.lag("day").over(Window.partitionBy("user_id").orderBy("day"))))
                .groupBy("gap")
                .agg(F.count("*").alias("visits"), F.sum("repeats").alias("repeats"))
                .collect()
            )
        return cls(
            days={
                facts.day: DayFacts(facts.day, facts.events, hours_until_end(facts.day, facts.last_time, timezone))
                for facts in days
            },
            clicks={facts.day: facts.clicks for facts in days},
            users=next(row.visits for row in visits if row.gap is None),
            item_clicks={row.clicks: row["count"] for row in items},
            repeats=sum(row.repeats for row in visits) / sum(day.user_clicks for day in days),
            gaps={row.gap: row.visits for row in visits if row.gap},
        )

    def __str__(self) -> str:
        events, clicks = sum(day.events for day in self.days.values()), sum(self.clicks.values())
        counts = np.sort(np.repeat(list(self.item_clicks), list(self.item_clicks.values())))[::-1]
        top = [counts[: -(-len(counts) // share)].sum() / clicks for share in (100, 10)]
        return (
            f"The log runs from {min(self.days)} to {max(self.days)}, with events on {len(self.days):,} day(s).\n"
            f"It has {clicks:,} clicks by {self.users:,} users on {len(counts):,} items"
            + (f", and {events - clicks:,} unclicked impressions.\n" if events > clicks else ".\n")
            + f"The top 1% of those items have {top[0]:.0%} of the clicks, and the top 10% have {top[1]:.0%}.\n"
            f"{self.repeats:.0%} of the clicks repeat one that the user made earlier."
        )

    def window_for(self, last: date) -> int:
        span = (last - min(self.days)).days + 1
        for days, enough in WINDOWS.items():
            clicks = sum(count for day, count in self.clicks.items() if 0 <= (last - day).days < days)
            if clicks >= enough or 28 <= days >= span:
                break
        return days

    def quiet_weekdays(self, last: date) -> list[str]:
        """Those that never had a fifth of a usual day's events, in at least two weeks."""
        recent = [last - timedelta(back) for back in range(min(7 * WEEKS_LOOKED_AT, (last - min(self.days)).days + 1))]
        volumes = {day: self.days[day].events if day in self.days else 0 for day in recent}
        if len(recent) < 14 or (usual := median(volumes.values())) < 20:
            return []
        busy = {day.weekday() for day, events in volumes.items() if events >= CheckSettings().min_volume_share * usual}
        return [name for weekday, name in enumerate(WEEKDAYS) if weekday not in busy]

    def full_days(self) -> list[date]:
        """Latest first, and without the stragglers that may trail a busy log for weeks."""
        rules, sizes = CheckSettings(), np.sort([day.events for day in self.days.values()])
        usual = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)]  # of the day that the middle event is on
        least = rules.min_volume_share * usual if usual >= rules.min_usual_events else 0
        return [day for day, volume in reversed(self.days.items()) if volume.events >= least and self.clicks[day]]


def advise(draft: Draft, profile: Profile) -> date:
    """Add the settings that suit the log, and return its last day that would pass the checks."""
    days = profile.full_days() or [max(profile.days)]
    window, quiet = profile.window_for(days[0]), profile.quiet_weekdays(days[0])
    draft.set("window_days", window, "a run trains on this many days")
    late = sum(count for gap, count in profile.gaps.items() if gap >= window)
    if late > FEWEST_LATE_RETURNS * sum(profile.gaps.values()):
        share = late / sum(profile.gaps.values())
        draft.set("history_days", max(365, 2 * window), f"{share:.0%} of returning users had been away for longer")
    if quiet:
        draft.set("quiet_days", quiet, "these have almost no events, so they have no run")
    excludes = profile.repeats < MOST_REPEATS_EXCLUDED
    draft.set("candidates.k", 50, "the length of a list")
    draft.set("candidates.exclude_seen", excludes, f"{profile.repeats:.0%} of clicks repeat an earlier one")

    def passes(last: date) -> bool:
        earlier = [
            day for day in profile.days if 0 < (last - day).days < window and WEEKDAYS[day.weekday()] not in quiet
        ]
        facts, rules = profile.days[last], CheckSettings()
        checks = [*completeness_checks(facts, [profile.days[day] for day in earlier], rules)]
        if not earlier and (before := [profile.days[day] for day in profile.days if day < last]):
            checks.append(gap_check(facts, before[-window:], rules))
        return WEEKDAYS[last.weekday()] not in quiet and all(check.passed for check in checks)

    return next(filter(passes, days), days[0])
