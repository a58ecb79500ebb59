"""Whether a day's files are there, told without reading them."""

from datetime import UTC, date, datetime, timedelta

from evenhand.config.log import Log
from evenhand.config.policies import Arrival
from evenhand.days import ONE_DAY, day_at, start_of
from evenhand.ingest.ledger import Ledger
from evenhand.ingest.sources import log_files, unread_files
from evenhand.storage.layout import Home


def awaited(rule: Arrival, log: Log, home: Home, day: date, now: datetime) -> str | None:
    """What a run of the day should still wait for, if anything. The data checks catch what this cannot."""
    end = datetime.fromtimestamp(start_of(day + ONE_DAY, log.timezone) / 1e6, UTC)
    if day < day_at(now, log.timezone) - ONE_DAY:
        return None  # a backfill: its markers may be long gone, and newer files say nothing about it
    if rule.marker:
        marker = log.resolve(day.strftime(rule.marker))
        return None if marker.exists() else f"{marker} does not exist (arrival.marker)"
    if now < end + timedelta(hours=rule.delay_hours):
        return f"the day has not been over for {rule.delay_hours:g} hours (arrival.delay_hours)"
    ledger = Ledger.of(home)
    if day not in ledger.days and not unread_files(log, ledger):
        return f"no new file is at {log.resolve(log.events.path)}"
    # The time of change, since a copy can keep an old time of modification.
    settled = (now - timedelta(minutes=rule.grace_minutes)).timestamp()
    if busy := next((file for file in log_files(log) if file.stat().st_ctime > settled), None):
        return f"{busy} has changed within {rule.grace_minutes:g} minutes (arrival.grace_minutes)"
    return None
