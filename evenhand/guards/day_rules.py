"""What a day must look like beside the usual ones. Imports no engine.

"Usual" is a median over earlier good days. Every bound leaves room for weekends, sales, news and chance, since a guard
that cries wolf gets switched off.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median

from evenhand.config.policies import CheckSettings
from evenhand.guards.checks import Check
from evenhand.storage.manifests import Stored

FEWEST_PAIRS = 100  # below which a day's shares say nothing
MOSTLY_NEW = 0.4
OWN = "own "  # begins the name of a user's expectation
SHOWN = "_of_impressions"  # ends the names of the checks on a table of impressions

# A day that fails one of these holds wrong events, and is quarantined. Failing another, it only lacks some.
ON_CONTENT = frozenset({"volume_after_gap", "known_items_share", "returning_users", "top_user_share", "top_item_share"})
ON_CATALOGUE = frozenset({"catalogue_items", "listed_share"})


class Content(Stored):
    """As `content_counts` gives it."""

    pairs: int
    listed_pairs: int
    known_pairs: int
    top_item_pairs: int
    top_user_pairs: int
    users: int
    returning_users: int


@dataclass(frozen=True)
class DayFacts:
    day: date
    events: int
    silent_hours: float  # from the last event to the end of the day
    clicks: int | None = None  # where they are delivered apart from the impressions
    content: Mapping[str, Content] = field(default_factory=dict)  # by what ends its checks' names
    catalogue_items: int | None = None  # available on the day


Usual = Callable[[str], Sequence[DayFacts]]  # the earlier days, oldest first, that a named check compares with
Precedents = Callable[[str], Sequence[Sequence[DayFacts]]]  # groups of unusual days that were sound by a named check


def is_on_content(name: str) -> bool:
    return name.removesuffix(SHOWN) in ON_CONTENT or name.startswith(f"{OWN}events")


def completeness_checks(
    day: DayFacts, earlier: Sequence[DayFacts], rules: CheckSettings, precedents: Precedents = lambda name: []
) -> Iterator[Check]:
    """Whether all of the day has arrived. It may be as small or as short as the usual days, or as any precedent."""
    if not earlier or median(other.events for other in earlier) < rules.min_usual_events:
        return

    def levels(name: str, measure: Callable[[DayFacts], float]) -> list[float]:
        return [median(map(measure, days)) for days in (earlier, *precedents(name)) if days]

    volumes: dict[str, Callable[[DayFacts], int]] = {"volume_share": lambda facts: facts.events}
    if day.clicks is not None:
        volumes["clicks_share"] = lambda facts: facts.clicks or 0
        volumes["impressions_share"] = lambda facts: facts.events - (facts.clicks or 0)
    for name, count in volumes.items():
        if typical := (counts := levels(name, count))[0]:
            yield Check.of(name, count(day) / typical, least=rules.min_volume_share * (min(counts) / typical), usual=1)
    hours = levels("silent_hours", lambda facts: facts.silent_hours)
    yield Check.of("silent_hours", day.silent_hours, most=max(hours) + rules.max_silent_hours, usual=hours[0])


def gap_check(day: DayFacts, before_gap: Sequence[DayFacts], rules: CheckSettings) -> Check:
    """For a day alone in its window. A shop that reopens has its usual volume, and a misdated row has not."""
    typical = median(other.events for other in before_gap)
    return Check.of("volume_after_gap", day.events, least=rules.min_volume_share * typical, usual=typical)


def content_checks(day: DayFacts, usual: Usual, rules: CheckSettings) -> Iterator[Check]:
    sizes = [other.catalogue_items for other in usual("catalogue_items") if other.catalogue_items is not None]
    if sizes and day.catalogue_items is not None:
        yield Check.of(
            "catalogue_items", day.catalogue_items, least=rules.min_catalogue_share * sizes[-1], usual=sizes[-1]
        )
    for suffix, today in day.content.items():
        yield from _share_checks(today, suffix, day.catalogue_items is not None, usual, rules)
        name = f"returning_users{suffix}"
        if days := [other for other in usual(name) if suffix in other.content]:
            # A count, so that a crowd of new visitors is no alarm. A quiet day expects fewer in proportion.
            volume = min(1.0, day.events / median(other.events for other in days))
            expected = volume * median(other.content[suffix].returning_users for other in days)
            least = max(0.0, rules.min_returning_share * expected - math.sqrt(expected))
            yield Check.of(name, today.returning_users, least=least, usual=expected)


def _share_checks(
    today: Content, suffix: str, has_catalogue: bool, usual: Usual, rules: CheckSettings
) -> Iterator[Check]:
    if today.pairs < FEWEST_PAIRS:
        return

    def shares(name: str, count: Callable[[Content], int]) -> tuple[str, float, list[float]]:
        earlier = [other.content[suffix] for other in usual(name + suffix) if suffix in other.content]
        return (
            name + suffix,
            count(today) / today.pairs,
            [count(day) / day.pairs for day in earlier if day.pairs >= FEWEST_PAIRS],
        )

    known = [shares("known_items_share", lambda day: day.known_pairs)]
    known += [shares("listed_share", lambda day: day.listed_pairs)] if has_catalogue else []
    for name, observed, earlier in known:
        if earlier:
            typical, chance = median(earlier), 1 / math.sqrt(max(1, today.users))
            # Where most items are new every day, as in news, the drop that is allowed shrinks with the usual share.
            drop = rules.max_known_items_drop * min(1.0, typical / MOSTLY_NEW)
            yield Check.of(name, observed, least=max(0.0, typical - drop - chance), usual=typical)
    for name, observed, earlier in (
        shares("top_user_share", lambda day: day.top_user_pairs),
        shares("top_item_share", lambda day: day.top_item_pairs),
    ):
        if earlier:
            yield Check.of(
                name, observed, most=min(1.0, median(earlier) + rules.max_single_share), usual=median(earlier)
            )
