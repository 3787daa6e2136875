"""The number formats that change the meaning of a workbook's cell.

A spreadsheet stores 45% as 0.45 and a duration as a fraction of a day, and may show a unit that is only in the format.
"""

import datetime
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Self, TypeAlias

from elute.core.units import (
    CENTIMETERS_PER_UNIT,
    MG_PER_ML_PER_UNIT,
    MILLIGRAMS_PER_UNIT,
    MILLILITERS_PER_UNIT,
    TIME_UNIT_PATTERN,
    find_unit,
)
from elute.data.header_patterns import has_amount_unit
from elute.reading.io.grid import Cell

# Converts a stored number to the cell that its format displays, or to None if it needs no conversion.
NumberConverter: TypeAlias = Callable[[float], Cell | None]

# Heuristic: a larger serial number under a time format is a timestamp whose date is hidden, and not a duration.
MAX_DURATION_DAYS = 1_000
# Excel keeps this many significant digits. Rounding to them removes the error of the multiplication by 100.
SIGNIFICANT_DIGITS = 15
# A higher power of 1,000 overflows.
MAX_SCALING_COMMA_COUNT = 100

# Excel's built-in formats of percentages and durations, which a workbook refers to without defining them.
BUILTIN_FORMAT_BY_ID = {9: "0%", 10: "0.00%", 20: "h:mm", 21: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"}

NON_TIME_UNITS = {**MG_PER_ML_PER_UNIT, **MILLIGRAMS_PER_UNIT, **MILLILITERS_PER_UNIT, **CENTIMETERS_PER_UNIT}
_TOKEN_PATTERN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)'  # Text that is displayed unchanged.
    r"|(?P<layout>[_*].|\[(?![hms]+\])[^\]]*\])"  # Padding, colors, conditions and locales, but not [h], [mm] or [ss].
    r"|(?P<field>.)",
    re.IGNORECASE,
)
# These match the fields of a format in lowercase.
_HOURS_FORMAT_PATTERN = re.compile(r"\[?h+\]?:m+(?::s+(?:\.0+)?)?")
_MINUTES_FORMAT_PATTERN = re.compile(r"\[?m+\]?:s+(?:\.0+)?")
_NUMBER_FORMAT_PATTERN = re.compile(r"general|[#0?,.]*[#0?]\.?(?P<commas>,*)(?:e[+-]0+)?")
# A number such as 1.234, whose point could be taken for a thousands separator.
_THREE_DECIMALS_PATTERN = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class FormattedQuantity(str):
    """The text of a number `value` whose format displays `unit`, which is not a unit of time."""

    value: float
    unit: str

    @classmethod
    def from_number(cls, value: float, unit: str) -> Self:
        """Create the text that displays `value` with `unit`."""
        quantity = cls(f"{_format_number(value)} {unit}")
        quantity.value = value
        quantity.unit = unit
        return quantity


class _MinuteDuration(datetime.timedelta):
    """A duration that is formatted as minutes and seconds. Its text states the unit, which "05:00" would not."""

    def __str__(self) -> str:
        minutes = self / datetime.timedelta(minutes=1)
        return f"{_format_number(minutes)} minutes"


@lru_cache
def find_converter(format_code: str) -> NumberConverter | None:
    """Return the converter for cells with the Excel `format_code`, or None if the stored number is what they mean.

    A percentage or a quantity becomes text such as "64.4%" or "5 min", with all of its stored digits. A duration
    becomes a `timedelta`. The first section of `format_code`, which applies to positive numbers, decides.
    """
    fields = ""
    literal = ""
    for token in _TOKEN_PATTERN.finditer(format_code):
        if token["field"] == ";":
            break
        text = token["quoted"] or token["escaped"] or ""
        # LibreOffice escapes the separators of a time.
        if text == ":":
            fields += text
        else:
            literal += text
            fields += (token["field"] or "").lower().strip()
    literal = literal.strip()

    if "%" in fields:
        return lambda value: f"{_format_number(100 * value)}%"
    if _HOURS_FORMAT_PATTERN.fullmatch(fields):
        # Calamine returns less than a day as a time, but 24 h or more as a date.
        return partial(_convert_to_duration, duration_type=datetime.timedelta, min_days=1)
    if _MINUTES_FORMAT_PATTERN.fullmatch(fields):
        return partial(_convert_to_duration, duration_type=_MinuteDuration, min_days=0)
    match = _NUMBER_FORMAT_PATTERN.fullmatch(fields)
    if match is None:
        return None
    # Each comma after the digits divides the displayed number, to which the unit refers, by 1,000.
    divisor = 1_000.0 ** min(len(match["commas"] or ""), MAX_SCALING_COMMA_COUNT)
    if "%" in literal:
        return lambda value: f"{_format_number(value / divisor)}%"
    unit = _parse_literal_unit(literal)
    if unit is None:
        return None
    if re.fullmatch(TIME_UNIT_PATTERN, unit):
        return lambda value: f"{_format_number(value / divisor)} {unit}"
    return lambda value: FormattedQuantity.from_number(value / divisor, unit)


def _parse_literal_unit(literal: str) -> str | None:
    """Return the unit that is the whole of `literal`, the text that a format displays beside a number; or None."""
    # A single capital letter is the prefix of a name, as in the format "S"0.
    if len(literal) == 1 and literal.isupper():
        return None
    if re.fullmatch(TIME_UNIT_PATTERN, literal.lower().removesuffix(".")):
        return literal.lower().removesuffix(".")
    unit = find_unit(literal, NON_TIME_UNITS)
    # The letter case separates mM from mm.
    if unit is not None and len(unit) == len(literal) and "M" not in literal:
        return unit
    return literal if " " not in literal and not literal[:1].isdigit() and has_amount_unit(f"({literal})") else None


def _convert_to_duration(
    days: float, *, duration_type: type[datetime.timedelta], min_days: float
) -> datetime.timedelta | None:
    """Return `days` as a `duration_type` in whole milliseconds; None if it is below `min_days` or is a timestamp."""
    if not min_days <= days < MAX_DURATION_DAYS:
        return None
    return duration_type(milliseconds=round(datetime.timedelta(days=days) / datetime.timedelta(milliseconds=1)))


def _format_number(value: float) -> str:
    """Return `value` as text whose point can only be a decimal mark."""
    text = format(value, f".{SIGNIFICANT_DIGITS}g")
    return f"{text}0" if _THREE_DECIMALS_PATTERN.fullmatch(text) else text
