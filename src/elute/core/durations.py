"""Parser of durations as people write them, in a cell or in an option."""

import re
from typing import NamedTuple

from elute.core.units import TIME_UNIT_PATTERN

# Digits with any points and commas: 12, 1,234.5, 1.234,5 or .5. The caller decides what the marks mean.
_DIGITS = r"(?:\d[\d.,]*|[.,]\d+)"
_DURATION_PATTERN = re.compile(
    # The number first: 30 min, t = 2 h, 24-h or 2 (h).
    rf"(?:t ?=? ?)?(?P<number>{_DIGITS}) ?-?\(?(?P<unit>{TIME_UNIT_PATTERN})\.?\)?"
    # The unit first: Day 7 or wk2.
    rf"|(?P<leading_unit>d|day|wk|week|hour|month)s? ?(?P<trailing_number>{_DIGITS})",
    re.IGNORECASE,
)
# 1 h 30 min, 1h 5m or 1h30. Minutes without a unit have two digits.
_HOURS_AND_MINUTES_PATTERN = re.compile(
    r"(?P<hours>\d+) ?(?:h|hrs?|hours?) ?(?P<minutes>\d+(?= ?[m'′’])|[0-5]\d) ?(?:m|mins?|minutes?|['′’])?",
    re.IGNORECASE,
)
# A proper fraction with an optional whole part: 1/4 or 1 1/2.
_FRACTION_PATTERN = re.compile(
    r"(?<![\d/.,])(?:(?P<whole>\d+) )?(?P<numerator>[1-7])/(?P<denominator>[23468])(?![\d/])"
)
# The prime that abbreviates minutes in 30'.
_MINUTE_PRIME_PATTERN = re.compile(r"(?<=\d) ?['′’]$")
# The suffix in "2nd hour".
_ORDINAL_SUFFIX_PATTERN = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")


class DurationParts(NamedTuple):
    """The number and the unit of a duration, as text."""

    number: str
    unit: str


def replace_fractions(text: str) -> str:
    """Return `text` with fractions such as "1/4", "1 1/2" and "1½" written as decimals."""
    for symbol, decimals in (("½", ".5"), ("¼", ".25"), ("¾", ".75")):
        text = text.replace(f" {symbol}", symbol).replace(symbol, decimals)
    return _FRACTION_PATTERN.sub(_format_fraction, text) if "/" in text else text


def _format_fraction(match: re.Match[str]) -> str:
    fraction = int(match["numerator"]) / int(match["denominator"])
    return str(int(match["whole"] or 0) + fraction) if fraction < 1 else match[0]


def split_duration(text: str) -> DurationParts | None:
    """Split `text`, such as "30 min" or "Day 7", into its number and unit; return None if it is no duration."""
    match = _HOURS_AND_MINUTES_PATTERN.fullmatch(text)
    if match:
        minute_count = 60 * int(match["hours"]) + int(match["minutes"])
        return DurationParts(number=str(minute_count), unit="min")
    text = _MINUTE_PRIME_PATTERN.sub(" min", text)
    text = _ORDINAL_SUFFIX_PATTERN.sub("", text)
    match = _DURATION_PATTERN.fullmatch(replace_fractions(text))
    if match is None:
        return None
    return DurationParts(
        number=match["number"] or match["trailing_number"], unit=match["unit"] or match["leading_unit"]
    )
