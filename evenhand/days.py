"""Calendar days in the config's time zone."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

ONE_DAY = timedelta(days=1)
MICROSECONDS_PER_HOUR = 3_600_000_000


def start_of(day: date, timezone: str) -> int:
    """The day's first microsecond since 1970."""
    return int(datetime.combine(day, time(), ZoneInfo(timezone)).timestamp()) * 10**6


def day_at(instant: datetime, timezone: str) -> date:
    return instant.astimezone(ZoneInfo(timezone)).date()


def hours_until_end(day: date, microsecond: int, timezone: str) -> float:
    return (start_of(day + ONE_DAY, timezone) - microsecond) / MICROSECONDS_PER_HOUR


def today_in(timezone: str) -> date:
    return day_at(datetime.now(UTC), timezone)
