"""Parser of clock times such as 5:30, which can be hours and minutes or minutes and seconds."""

import re
from typing import NamedTuple, NoReturn

import numpy as np

from elute.core.exceptions import AmbiguousInputError, DataError, Interpretation
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.reading.parsing.cells import CLOCK_TIME_PATTERN
from elute.reading.parsing.columns import ColumnParser

# Heuristic: a column of clock times that starts later than this holds times of day, not elapsed times.
MAX_FIRST_CLOCK_TIME_SECONDS = 6 * 3_600
# Heuristic: this many distinct times come from an instrument, which can read more than once a minute.
MIN_INSTRUMENT_TIME_COUNT = 20

# A header's statement of its clock format: "min:s" or "mm:ss"; "h:min" or "hh:mm"; and "hh:mm:ss".
_MINUTES_SECONDS_FORMAT_PATTERN = re.compile(r"m+(?:in)?:s", re.IGNORECASE)
_HOURS_MINUTES_FORMAT_PATTERN = re.compile(r"h+:m", re.IGNORECASE)


class Duration(NamedTuple):
    """The length of a duration in seconds, and the unit in which it was written."""

    seconds: float
    unit: str


class TimeUnitOption(NamedTuple):
    """The value of the parameter `time_unit`, and whether the command has that parameter."""

    value: str | None = None
    is_available: bool = False


def parse_clock_times(parser: ColumnParser, header: str, option: TimeUnitOption) -> dict[str, Duration]:
    """Parse each distinct clock time under `header`, and return the results by text.

    A time with two fields is read in the format that `header` or `option` states, or else that the other times imply.

    Raises
    ------
    DataError
        If the format is ambiguous, or the times are times of day.
    """
    _, texts = parser.factorize_column(header)
    # Each time is first read as if its first field were hours.
    seconds_by_text = {text: _compute_seconds(match) for text in texts if (match := CLOCK_TIME_PATTERN.fullmatch(text))}
    if not seconds_by_text:
        return {}
    is_minutes_seconds = _is_minutes_seconds(parser, header, seconds_by_text, option)
    duration_by_text = {}
    for text, seconds in seconds_by_text.items():
        # A spreadsheet turns 5:30 into 05:30:00, so under "min:s" a third field of zero is padding.
        is_padded = _states_minutes_seconds(header) and seconds % 60 == 0
        if is_minutes_seconds and (_has_two_fields(text) or is_padded):
            duration_by_text[text] = Duration(seconds=seconds / 60, unit="min")
        else:
            duration_by_text[text] = Duration(seconds=seconds, unit="h")

    all_seconds = [duration.seconds for duration in duration_by_text.values()]
    if len(all_seconds) == len(texts) and _are_times_of_day(all_seconds):
        text = min(texts, key=lambda name: duration_by_text[name].seconds)
        location = _locate_text(parser, header, text)
        remedy = " If it is minutes and seconds, head the column 'Time (min:s)'." if _has_two_fields(text) else ""
        raise DataError(
            f"{location} holds '{text}', which looks like a time of day. Give the time since the test began.{remedy}",
            location=location,
        )
    return duration_by_text


def has_times_of_day(parser: ColumnParser, header: str) -> bool:
    """Return whether every filled cell under `header` is a clock time, and the first is too late to be elapsed time."""
    if parser.has_only_plain_numbers(header):
        return False
    _, texts = parser.factorize_column(header)
    matches = [match for match in map(CLOCK_TIME_PATTERN.fullmatch, texts) if match]
    return 0 < len(matches) == len(texts) and _are_times_of_day([_compute_seconds(matches[0])])


def _is_minutes_seconds(
    parser: ColumnParser, header: str, seconds_by_text: dict[str, float], option: TimeUnitOption
) -> bool:
    """Return whether the two-field times among `seconds_by_text` are min:s. Raise `DataError` if that is unknown."""
    if _states_minutes_seconds(header):
        return True
    states_hours = _HOURS_MINUTES_FORMAT_PATTERN.search(header) is not None
    states_three_fields = states_hours and _MINUTES_SECONDS_FORMAT_PATTERN.search(header) is not None
    header_unit = None if ":" in header else find_time_unit(header)
    user_unit = parser.table.declared_time_unit or (None if header_unit else option.value)
    short_texts = [text for text, seconds in seconds_by_text.items() if seconds and _has_two_fields(text)]

    if header_unit in ("min", "s") and not (user_unit == "min" and short_texts):
        # Under "Time (min)", 1:30 could be 90 min or 1.5 min, also after a spreadsheet has padded it to 01:30:00.
        for text, seconds in seconds_by_text.items():
            if seconds and seconds % 60 == 0:
                _raise_ambiguous_format(parser, header, text, can_use_option=False)
    if not short_texts or (states_hours and not states_three_fields):
        return False
    if user_unit in ("min", "h"):
        return user_unit == "min"
    decrease_difference = _count_decreases(parser, header, seconds_by_text, short_divisor=1) - _count_decreases(
        parser, header, seconds_by_text, short_divisor=60
    )
    if decrease_difference:
        return decrease_difference > 0
    if header_unit:
        return False

    is_instrument_log = len(seconds_by_text) >= MIN_INSTRUMENT_TIME_COUNT
    if states_three_fields and is_instrument_log:
        return True  # Plate readers omit the hours during the first hour.
    # Nobody samples by hand within the first minute, so 0:30 is half an hour.
    starts_within_first_unit = min(seconds_by_text[text] for text in short_texts) < SECONDS_PER_UNIT["h"]
    if (starts_within_first_unit and not is_instrument_log) or _are_times_of_day(list(seconds_by_text.values())):
        return False
    _raise_ambiguous_format(parser, header, short_texts[0], can_use_option=option.is_available and not states_hours)


def _raise_ambiguous_format(parser: ColumnParser, header: str, text: str, *, can_use_option: bool) -> NoReturn:
    """Raise the error for the cell `text` under `header`, which proposes `time_unit` if `can_use_option`."""
    location = _locate_text(parser, header, text)
    cause = f"{location} holds '{text}', which could be h:min or min:s."
    if not can_use_option:
        remedy = "Write plain numbers, or head the column 'Time (h:min)' or 'Time (min:s)'."
        raise DataError(f"{cause} {remedy}", location=location)
    raise AmbiguousInputError(
        cause,
        location=location,
        interpretations=[
            Interpretation(description="minutes and seconds", options={"time_unit": "min"}),
            Interpretation(description="hours and minutes", options={"time_unit": "h"}),
        ],
    )


def _count_decreases(
    parser: ColumnParser, header: str, seconds_by_text: dict[str, float], *, short_divisor: int
) -> int:
    """Count the rows under `header` that are earlier than the row above, with two-field times over `short_divisor`."""
    codes, texts = parser.factorize_column(header)
    seconds_by_code = [
        seconds_by_text.get(text, np.nan) / (short_divisor if _has_two_fields(text) else 1) for text in texts
    ]
    # The code -1 of a missing value selects the appended NaN.
    return int((np.diff(np.array([*seconds_by_code, np.nan])[codes]) < 0).sum())


def _states_minutes_seconds(header: str) -> bool:
    return bool(_MINUTES_SECONDS_FORMAT_PATTERN.search(header) and not _HOURS_MINUTES_FORMAT_PATTERN.search(header))


def _has_two_fields(text: str) -> bool:
    return text.count(":") == 1 and "day" not in text


def _are_times_of_day(seconds: list[float]) -> bool:
    return min(seconds) > MAX_FIRST_CLOCK_TIME_SECONDS and max(seconds) < SECONDS_PER_UNIT["days"]


def _compute_seconds(match: re.Match[str]) -> float:
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


def _locate_text(parser: ColumnParser, header: str, text: str) -> str:
    codes, texts = parser.factorize_column(header)
    return parser.table.format_cell_address(int(np.argmax(codes == texts.index(text))), header)
