"""Sampling times in notations that look like plain numbers or text: 1.30 for 1 h 30 min, and intervals such as 2-4."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from elute.core.exceptions import DataError
from elute.core.notes import MinorNote
from elute.core.units import TIME_UNIT_PATTERN, find_time_unit
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser

SUBUNITS_PER_UNIT = 60
# The two decimals of 1.30 are the minutes.
DECIMAL_FACTOR = 100
# Removes the binary error from those decimals.
SUBUNIT_DECIMALS = 6

_SEXAGESIMAL_FORMAT_PATTERN = re.compile(
    r"(?i)(?<![a-z])(?:(?P<hours>hh?|hrs?|hours?)[.,] ?(?:mm?|mins?|minutes?)"
    r"|(?<![.,:])(?:mm|mins?)[.,] ?(?:ss?|secs?|seconds?))(?![a-z])\.?"
)
# "(min/h)", "(h or days)".
_TWO_UNITS_PATTERN = re.compile(
    rf"(?i)(?<![a-z])({TIME_UNIT_PATTERN})\.?(?: ?[/&+,-] ?| or | and | )({TIME_UNIT_PATTERN})\.?[)\]]"
)
_INTERVAL_PATTERN = re.compile(r"(\d+(?:[.,]\d+)?) ?(?:[-–]|to) ?(\d+(?:[.,]\d+)?)")
_INTERVAL_HEADER_PATTERN = re.compile(r"(?i)(?:(?:time|sampling|collection) )?(?:interval|period)\b")


def convert_time_notations(table: RawTable, named_header: str | None) -> RawTable:
    """Return `table` with decimal times in each time column, including `named_header`, that has another notation.

    Raises `DataError` if a header names two units, and the cells do not say which applies.
    """
    for header in table.headers:
        is_time = header == named_header or classify_header(header) is ColumnKind.TIME
        is_time |= bool(_SEXAGESIMAL_FORMAT_PATTERN.search(header)) and "time" in header.casefold()
        if is_time and _SEXAGESIMAL_FORMAT_PATTERN.search(header):
            table = _convert_sexagesimal_times(table, header)
        elif is_time or _INTERVAL_HEADER_PATTERN.match(header):
            _reject_two_units(table, header)
            table = _convert_intervals(table, header)
    return table


def _convert_sexagesimal_times(table: RawTable, header: str) -> RawTable:
    """Convert numbers such as 1.30 under a `header` such as "Time (h.min)" to its first unit."""
    parser = ColumnParser(table)
    numbers = parser.coerce_to_numeric(header)
    subunits = np.round(DECIMAL_FACTOR * (numbers % 1), SUBUNIT_DECIMALS)
    is_invalid = (subunits >= SUBUNITS_PER_UNIT) | (subunits % 1 > 0)
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        location = table.format_cell_address(row_index, header)
        raise DataError(
            f"{location} holds {numbers[row_index]:g}, whose decimals are not 00 to 59, as '{header}' requires. "
            "If the times are decimal numbers, name only one unit in the header.",
            location=location,
        )
    times = numbers // 1 + subunits / SUBUNITS_PER_UNIT
    table = table.with_column(header, np.where(np.isnan(times), table.frame[header].to_numpy(object), times))

    def remove_subunit(text: str) -> str:
        return _SEXAGESIMAL_FORMAT_PATTERN.sub(lambda match: "h" if match["hours"] else "min", text)

    upper, lower = table.header_parts.get(header, ("", header))
    new_header = table.get_unique_header(remove_subunit(header))
    table = table.rename_columns({header: new_header})
    table = replace(table, header_parts={**table.header_parts, new_header: (upper, remove_subunit(lower))})
    return table.with_notes(MinorNote(f"Read the decimals under '{header}' as sixtieths, so that 1.30 is 1.5."))


def _reject_two_units(table: RawTable, header: str) -> None:
    """Raise `DataError` if `header` names two time units, and its cells are plain numbers."""
    match = _TWO_UNITS_PATTERN.search(header)
    if match is None or find_time_unit(match[1]) == find_time_unit(match[2]):
        return
    needs_unit = ColumnParser(table).coerce_to_numeric(header) > 0
    if needs_unit.any():
        location = table.format_cell_address(int(needs_unit.argmax()), header)
        raise DataError(
            f"{location} has no unit, and '{header}' names two. Write the unit in each cell, as in '45 min' and '2 h'.",
            location=location,
        )


def _convert_intervals(table: RawTable, header: str) -> RawTable:
    """Replace consecutive intervals under `header` by their ends, if `table` says that its readings are cumulative."""
    if not re.search("(?i)cum", " ".join([table.title, *table.headers])):
        return table
    codes, texts = ColumnParser(table).factorize_column(header)
    matches = [match for text in texts if (match := _INTERVAL_PATTERN.fullmatch(text))]
    if not 1 < len(matches) == len(texts) or any(first[2] != second[1] for first, second in pairwise(matches)):
        return table
    end_times = np.array([*(float(match[2].replace(",", ".")) for match in matches), np.nan])
    table = table.with_column(header, end_times[codes])
    table = table.with_notes(MinorNote(f"Read the end of each interval under '{header}' as its time."))
    if classify_header(header) is ColumnKind.TIME:
        return table
    return table.rename_columns({header: table.get_unique_header(_INTERVAL_HEADER_PATTERN.sub("Time", header))})
