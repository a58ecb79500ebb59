"""Choose, from counts alone, the days, the users and the kind of evidence that models are evaluated on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from ..reading.events import impression_count
from ..settings import MIN_EFFECTIVE_USERS
from .counting import with_counted

PANEL_USERS = 20_000
MOST_LENGTHS_TRIED = 16
MOST_TARGETS_WORTH = 3  # one user weighs at most as much as so many targets of the greatest weight
# Effective users in each half. Thin evidence tunes nothing, but it can show a broken model.
THIN_USERS, FEWEST_THIN_USERS = 50, 15
LEAST_SHARE_WITH_HISTORY = 0.2
MOST_CLICKS_EVALUATED = 10  # of one user, where each is evaluated on its own


@dataclass(frozen=True)
class Holdout:
    start: int  # microseconds since 1970
    evidence: str
    effective_users: float  # in the smaller half

    @property
    def is_sufficient(self) -> bool:
        return self.effective_users >= MIN_EFFECTIVE_USERS


def item_weight(kind: str, floors: Mapping[str, int], counted: Column) -> Column:
    """An item's weight under `clicks` or `impressions` evidence, as an aggregate over those of its rows that count."""
    count = F.count_if(F.col("positive") & counted) if kind == "clicks" else impression_count(among=counted)
    return 1 / F.greatest(count, F.lit(floors[kind]))


def share_with_history(sequences: DataFrame, start: int) -> float:
    """The share of the clicks from `start` on whose user has clicked before it."""
    held = F.size(F.filter("times", lambda time: time >= start))
    (counts,) = sequences.agg(F.sum(held), F.sum(F.when(held < F.size("times"), held))).collect()
    return float((counts[1] or 0) / counts[0]) if counts[0] else 0.0


@dataclass(frozen=True)
class HoldoutSampler:
    """The held-out users of a window, for any start of the holdout."""

    events: DataFrame
    sequences: DataFrame
    click_by_click: bool  # predict each click from those before it, not all from those before the holdout
    floors: Mapping[str, int]  # by kind of evidence, the least count that an item's weight is the inverse of
    share_with_history: float = 1  # of the last day's clicks by known users
    _cached: dict[tuple[int, ...], DataFrame] = field(default_factory=dict)

    def close(self) -> None:
        for targets in self._cached.values():
            targets.unpersist()

    def choose(self, day_starts: Sequence[int], ladder: Sequence[str]) -> Holdout:
        """The first evidence of the ladder that any holdout makes sufficient, with the shortest that does.

        `day_starts` are the first microseconds of the window's days with data, in order. If nothing is
        sufficient, it has the ladder's last evidence, and as many days as make that worth a look.
        """
        longest = len(day_starts) // 4
        tried = self._measure([day_starts[-1]], ladder)
        if not tried[0].is_sufficient and longest > 1:
            steps = range(1, MOST_LENGTHS_TRIED + 1)
            lengths = (
                range(2, longest + 1) if longest <= len(steps) else {round(longest ** (n / len(steps))) for n in steps}
            )
            tried += self._measure([day_starts[-length] for length in lengths], ladder)
        sufficient = [holdout for holdout in tried if holdout.is_sufficient]
        thin = [holdout for holdout in tried if holdout.evidence == ladder[-1]]
        best_thin = max(thin, key=lambda holdout: (min(holdout.effective_users, THIN_USERS), holdout.start))
        otherwise = best_thin if best_thin.effective_users >= FEWEST_THIN_USERS else thin[0]
        return min(
            sufficient,
            key=lambda holdout: (ladder.index(holdout.evidence), -holdout.start),
            default=otherwise,
        )

    def panel(self, holdout: Holdout) -> DataFrame:
        """A row for each list: user_id, judges (whether the user is in the test half), history, its times
        and distinct targets. `clicks`, `impressions` and `random` hold each target's weight under that evidence.
        """
        targets = self._targets([holdout.start])
        target = F.struct("item_id", "clicks", "impressions", "random")
        return (
            targets.join(self._sampled(targets, [holdout.evidence]).select("user_id", "judges"), "user_id", "inner")
            .groupBy("user_id", "judges", "cut")
            .agg(F.sort_array(F.collect_list(target)).alias("held"))
            .join(self.sequences, "user_id", "inner")
            .select(
                "user_id",
                "cut",
                "judges",
                F.slice("items", 1, F.col("cut")).alias("history"),
                F.slice("times", 1, F.col("cut")).alias("times"),
                F.col("held.item_id").alias("targets"),
                *(F.col(f"held.{kind}").alias(kind) for kind in ("clicks", "impressions", "random")),
            )
        )

    def _measure(self, starts: Sequence[int], ladder: Sequence[str]) -> list[Holdout]:
        weight = F.col("weight")
        halves = (
            self._sampled(self._targets(starts), ladder)
            .groupBy("start", "evidence", "judges")
            .agg((F.sum(weight) ** 2 / F.sum(weight**2)).alias("users"))
        )
        users = {(row.start, row.evidence, row.judges): round(row.users, 3) for row in halves.collect()}
        return [
            Holdout(start, kind, min(users.get((start, kind, half), 0.0) for half in (False, True)))
            for start in starts
            for kind in ladder
        ]

    def _targets(self, starts: Sequence[int]) -> DataFrame:
        """start, user_id, draw, cut (the length of the history), item_id, and a weight for each evidence."""
        if tuple(starts) not in self._cached:
            self._cached[tuple(starts)] = self._find_targets(starts).cache()
        return self._cached[tuple(starts)]

    def _find_targets(self, starts: Sequence[int]) -> DataFrame:
        recent = self.events.where(F.col("time") >= min(starts))  # lets Parquet skip the other days
        each_start = F.explode(F.array(*[F.lit(start).cast("long") for start in starts]))
        is_held = F.col("time") >= F.col("start")
        held = with_counted(recent).withColumn("start", each_start).where(is_held)
        # Where every shown item was clicked, impressions are only the clicks again.
        has_unclicked = F.max(~F.col("positive")).alias("has_unclicked")
        weights = (
            held.groupBy("start", "item_id")
            .agg(
                item_weight("clicks", self.floors, F.col("counted")).alias("clicks"),
                item_weight("impressions", self.floors, F.col("counted")).alias("if_shown"),
                has_unclicked,
            )
            .withColumn(
                "impressions", F.max("has_unclicked").over(Window.partitionBy("start")).cast("int") * F.col("if_shown")
            )
        )
        random = recent.where(F.col("positive") & F.col("random")).select("user_id", "item_id", "time", "random")
        earlier = F.size(F.filter("times", lambda time: time < F.col("start")))
        clicks = (
            self.sequences.where(F.array_max("times") >= min(starts))
            .withColumn("start", each_start)
            .withColumn("earlier", earlier)
            .select(
                "start",
                "user_id",
                "draw",
                "earlier",
                F.posexplode(F.arrays_zip("items", "times")).alias("place", "click"),
            )
            .withColumns({"item_id": F.col("click.items"), "time": F.col("click.times")})
            .withColumn("cut", F.col("place" if self.click_by_click else "earlier"))
            .where(is_held & (F.col("cut") > 0) & (F.col("cut") - F.col("earlier") <= MOST_CLICKS_EVALUATED))
        )
        return self._bounded(
            clicks.join(random, ["user_id", "item_id", "time"], "left")
            .groupBy("start", "user_id", "draw", "cut", "item_id")
            .agg(F.coalesce(F.max("random"), F.lit(False)).cast("double").alias("random"))
            .join(weights.select("start", "item_id", "clicks", "impressions"), ["start", "item_id"], "inner")
        )

    def _bounded(self, targets: DataFrame) -> DataFrame:
        """Scale each user's weights down to a bounded sum, or a few wholesalers would be the whole sample."""
        user, heaviest = (
            Window.partitionBy("start", "user_id"),
            {"random": 1.0} | {kind: 1 / floor for kind, floor in self.floors.items()},
        )
        scaled = {}
        for kind, weight in heaviest.items():
            most = MOST_TARGETS_WORTH * weight
            total = F.sum(F.col(kind).cast("decimal(20,15)")).over(user).cast("double")
            scaled[kind] = F.col(kind) * (most / F.greatest(total, F.lit(most)))
        return targets.withColumns(scaled)

    def _sampled(self, targets: DataFrame, kinds: Sequence[str]) -> DataFrame:
        """For each start and evidence, a hashed sample of the users who carry any `weight` under it."""
        # Decimals add up exactly, so the choice does not depend on how the rows were partitioned.
        sums = [F.sum(F.col(kind).cast("decimal(20,15)")).cast("double").alias(kind) for kind in kinds]
        return (
            targets.groupBy("start", "user_id", "draw")
            .agg(*sums)
            .unpivot(["start", "user_id", "draw"], list(kinds), "evidence", "weight")
            .where(F.col("weight") > 0)
            .withColumn(
                "place", F.row_number().over(Window.partitionBy("start", "evidence").orderBy("draw", "user_id"))
            )
            .where(F.col("place") <= PANEL_USERS)
            .withColumn("judges", F.col("draw") % 2 == 1)
        )
