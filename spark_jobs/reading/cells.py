"""Read ids, outcomes and times out of text. Each function gives null for text that it cannot read."""

import re
from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

from ..settings import TIME_DIRECTIVES, WHOLE_NUMBER

# From 1973 to 2100, so that an epoch's size tells its unit, and zeros and 9999-12-31 are not events.
EARLIEST_SECOND, LATEST_SECOND = 10**8, 4_102_444_800

WIDE_DIGITS = "".join(chr(0xFF10 + digit) for digit in range(10))

_GAPS = " '\u00a0\u202f"  # between thousands
_EPOCH = r"^(\d{9,19}(\.\d+)?|\d\.\d{7,}[eE]\+?\d{1,2})$"
_YEAR_FIRST = r"^(\d{4})[/.](\d\d?)[/.](\d\d?)"
_CLOCK = r"\d{4}-\d\d?-\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?"
# A month's name leaves no doubt about the order.
_NAMED_MONTHS = [f"{day}[ H:mm[:ss]]" for name in ("MMM", "MMMM") for day in (f"d {name} yyyy", f"{name} d yyyy")]
_ZONE = r"(Z|UTC|[+-]\d\d(:?\d\d)?)"


def identifier(text: Column, missing: Sequence[str]) -> Column:
    """The id as written, except for the `.0` that pandas adds to a column of whole numbers with gaps."""
    spelt = F.when(text.endswith(".0"), F.regexp_replace(text, WHOLE_NUMBER, "$1")).otherwise(text)
    return F.when(~text.isin("", *missing), spelt)


def is_header(text: Column, column: str) -> Column:
    """Files that were joined with `cat` repeat their header."""
    return F.lower(text).eqNullSafe(column.strip().lower())


def is_among(spelt: Column, values: Sequence[str]) -> Column:
    """Whether what `outcome` has spelt is one of the values, in any spelling."""
    return F.coalesce(spelt.isin(*[outcome(F.lit(value.strip())) for value in values]), F.lit(False))


def outcome(text: Column) -> Column:
    """One spelling for each outcome: `1`, `1.0`, `1E+00`, `true` and `YES` all become `1`."""
    lower = F.translate(F.lower(text), WIDE_DIGITS, "0123456789")
    value = number(lower)
    return (
        F.when(text.isin("0", "1"), text)  # as most are, and without any pattern's cost
        .when(lower.isin("true", "yes"), "1")
        .when(lower.isin("false", "no"), "0")
        .when(lower.rlike(r"^-?\d[\d.,]*e[+-]?\d+$") & (value % 1 == 0), value.try_cast("long").cast("string"))
        .otherwise(F.regexp_replace(lower, r"^(-?\d+)[.,]0+$", "$1"))
    )


def number(text: Column) -> Column:
    """A finite number, also as a spreadsheet shows it. `1,300` could be either of two, and is none."""
    shown = F.translate(F.regexp_replace(text, r"^\p{Sc} ?|[\s\u00a0]?(\p{Sc}|%)$", ""), WIDE_DIGITS, "0123456789")
    plain = (
        F.when(shown.rlike(_grouped(",", r"\.") + r"|^-?\d{1,3}(,\d{3}){2,}$"), F.translate(shown, ",", ""))
        .when(shown.rlike(_grouped(r"\.", ",")), F.translate(shown, ",.", "."))
        .when(shown.rlike(_grouped(f"[{_GAPS}]", "[.,]", "?")), F.translate(shown, f",{_GAPS}", "."))
        .otherwise(F.regexp_replace(shown, r"^(-?\d+),(\d{1,2}|\d{4,})$", "$1.$2"))
    )
    value = F.coalesce(text.try_cast("double"), plain.try_cast("double"))
    return F.when(F.abs(value) < float("inf"), value)


def _grouped(thousands: str, point: str, repeats: str = "") -> str:
    return rf"^-?\d{{1,3}}({thousands}\d{{3}})+({point}\d+){repeats}$"


def microseconds(text: Column, timezone: str, time_format: str | None) -> Column:
    """Microseconds since 1970, from the given strftime format, epoch s, ms, µs or ns, or a date in no doubt."""
    readings = [_epoch(text), _iso(text, timezone), _with_named_month(text, timezone)]
    if time_format:
        parsed = F.try_to_timestamp(text, F.lit(_spark_pattern(time_format)))
        readings.insert(0, F.unix_micros(parsed) if "%z" in time_format else _from_wall_clock(parsed, timezone))
    return F.coalesce(*readings)


def is_plausible(time: Column) -> Column:
    return time.between(EARLIEST_SECOND * 10**6, LATEST_SECOND * 10**6)


def day_of(time: Column, timezone: str) -> Column:
    return F.to_date(F.from_utc_timestamp(F.timestamp_micros(time), timezone))


def _epoch(text: Column) -> Column:
    """Decimals are several times slower than whole numbers, and only a fraction or nanoseconds need them."""
    whole, exact = text.try_cast("long"), text.try_cast("decimal(26,6)")

    def scaled(value: Column) -> Column:
        return F.when(value < 10**11, value * 10**6).when(value < 10**14, value * 10**3).when(value < 10**17, value)

    return F.when(text.rlike(r"^\d{9,17}$"), scaled(whole)).when(
        text.rlike(_EPOCH), F.floor(F.coalesce(scaled(exact), exact / 10**3)).try_cast("long")
    )


def _iso(text: Column, timezone: str) -> Column:
    text = F.when(F.substring(text, 5, 1) == "-", text).otherwise(F.regexp_replace(text, _YEAR_FIRST, "$1-$2-$3"))
    zoned = F.regexp_replace(text, r"([T ]\d\d:\d\d) ?([Z+-])", "$1:00$2")  # Spark wants seconds before a zone
    return F.when(text.rlike(f"^{_CLOCK}$"), _from_wall_clock(text.try_cast("timestamp"), timezone)).when(
        text.rlike(f"^{_CLOCK} ?{_ZONE}$"), F.unix_micros(zoned.try_cast("timestamp"))
    )


def _with_named_month(text: Column, timezone: str) -> Column:
    words = F.regexp_replace(text, "[-,. ]+", " ")
    return _from_wall_clock(
        F.coalesce(*(F.try_to_timestamp(words, F.lit(pattern)) for pattern in _NAMED_MONTHS)), timezone
    )


def _from_wall_clock(read_as_utc: Column, timezone: str) -> Column:
    return F.unix_micros(F.to_utc_timestamp(read_as_utc, timezone))


def _spark_pattern(time_format: str) -> str:
    parts = [part for part in re.split("(%.)", time_format) if part]
    padded = {"%m": "MM", "%d": "dd", "%H": "HH", "%I": "hh"} if re.search("%.%[mdHIM]|%[mdHI]%", time_format) else {}
    directives = TIME_DIRECTIVES | padded  # fields with nothing between them need their full width
    return "".join(directives.get(part) or "'" + part.replace("'", "''") + "'" for part in parts)
