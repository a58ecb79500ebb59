"""Say why a day's data was stopped: what changed, by how much, and the ways on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from evenhand.config.settings import Config
from evenhand.guards.checks import Check, GuardError, two_ways_on
from evenhand.guards.day_rules import OWN, SHOWN, is_on_content
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.unreadable import describe_excess

NEVER_REAL = frozenset({"days_ahead", "events", "window_clicks"})  # no run could come of accepting them
WAIT = "deliver the rest of its files"
CORRECT = "correct the file and take it in with `evenhand ingest --replace FILE`"
RESTORE = "restore the catalogue"


@dataclass(frozen=True)
class StoppedDay:
    config: Config
    day: date
    ledger: Ledger
    commonest_items: Callable[[date], list[str]]
    usual_day: date | None  # the latest good one

    def error(self, failed: Sequence[Check], since: date, suites: Path) -> GuardError:
        """About the first of the failed checks, which has failed every day `since`."""
        first, *others = failed
        if final := next((check for check in failed if check.name in NEVER_REAL), None):
            cause = self._change(first)[0] + " " if first is not final else ""
            return GuardError(cause + self._refusal(final), [])
        change, mend = self._change(first)
        sentences = [change]
        if others:
            sentences.append(f"It also fails {', '.join(f'`{check.name}`' for check in others)}.")
        if since < self.day:
            sentences.append(f"Every day since {since} has failed this check.")
        if any(is_on_content(check.name) for check in failed):
            sentences.append("Later runs leave the day's events out until it passes or is accepted.")
        sentences += [two_ways_on(self.day, mend, since), f"The checks' results are in {suites}."]
        return GuardError(" ".join(sentences), [check.name for check in failed])

    def _refusal(self, check: Check) -> str:
        day, zone = self.day, self.config.timezone
        if check.name == "days_ahead":
            return f"{day} has not begun ({zone}), so it can have no run. Any event on it has a wrong time."
        if check.name == "events":
            return (
                f"The log has no events on {day} ({zone}). {self.ledger.describe_coverage()} A day that is meant to be "
                "empty belongs in `quiet_days`."
            )
        return f"The window that ends on {day} has no click by a known user. Check events.user and events.outcome."

    def _change(self, check: Check) -> tuple[str, str]:
        """What has changed, and how to mend it."""
        day, seen, usual = self.day, check.observed, check.usual or 0
        rows = "impressions" if check.name.endswith(SHOWN) else "clicks"
        match check.name.removesuffix(SHOWN):
            case "unreadable_share":
                found = self.ledger.unreadable_on(day)
                excess = describe_excess(replace(found, share=seen), check.most or 0, f"the rows for {day}")
                kept = f" They are kept in {self.config.storage.path(found.folder)}." if found.folder else ""
                return excess + kept, CORRECT
            case "volume_share":
                events = self.ledger.days[day].events
                return (
                    f"{day} looks incomplete: it has {events:,} events, and earlier days usually have "
                    f"{events / seen:,.0f}."
                ), WAIT
            case "clicks_share" | "impressions_share":
                return (
                    f"{day} looks incomplete: it has {seen:.0%} of the {check.name.removesuffix('_share')} that "
                    "earlier days usually have."
                ), WAIT
            case "silent_hours":
                return (
                    f"{day} looks incomplete: it has no event in its last {seen:.1f} hours, where {usual:.1f} are "
                    "usual."
                ), WAIT
            case "volume_after_gap":
                return (
                    f"{day} stands alone: it has {seen:,.0f} event(s), no other day of its window has any, and the "
                    f"last days that did had about {usual:,.0f}. Its rows may be misdated."
                ), CORRECT
            case "known_items_share":
                earlier = f", and on {self.usual_day} {self.commonest_items(self.usual_day)}" if self.usual_day else ""
                return (
                    f"The item ids of {day} look changed: {seen:.0%} of its {rows} are on items that the catalogue or "
                    f"earlier days know, where {usual:.0%} is usual. Its commonest are "
                    f"{self.commonest_items(day)}{earlier}."
                ), CORRECT
            case "returning_users":
                return (
                    f"The user ids of {day} look changed or missing: {seen:,.0f} of the users of its {rows} were seen "
                    f"on an earlier day, and about {usual:,.0f} usually return on a day like it."
                ), CORRECT
            case "top_user_share" | "top_item_share":
                return (
                    f"One {check.name.split('_')[1]} has {seen:.0%} of the distinct {rows} of {day}, where {usual:.0%} "
                    "is usual. A placeholder may stand for missing ids (events.missing), or a robot may be at work "
                    "(events.where)."
                ), CORRECT
            case "catalogue_items":
                return (
                    f"The catalogue has shrunk: {seen:,.0f} items are available on {day}, and {usual:,.0f} were on the "
                    "last good day."
                ), RESTORE
            case "listed_share":
                return (
                    f"The catalogue no longer fits the log: it lists the items of {seen:.0%} of the {rows} of {day}, "
                    f"where {usual:.0%} is usual."
                ), RESTORE
            case _:
                name = check.name.removeprefix(OWN)
                observed = f", which observed {seen:g}" if seen else ""
                return f"{day} fails `{name}` of checks.expectations{observed}.", "correct the data"
