"""Conversion of a time column with cells such as "30 min", "Day 7" or "0:30" to numbers in one unit."""

import re
from collections import Counter

import numpy as np

from elute.core.durations import DurationParts, split_duration
from elute.core.exceptions import DataError
from elute.core.notes import MinorNote
from elute.core.typing import FloatArray
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import CLOCK_TIME_PATTERN, parse_float
from elute.reading.parsing.clock_times import Duration, TimeUnitOption, parse_clock_times
from elute.reading.parsing.columns import ColumnParser

# A number such as 1,440, whose comma could be a decimal mark or separate thousands.
_AMBIGUOUS_COMMA_PATTERN = re.compile(r"[1-9]\d{0,2},\d{3}")
# The text in parentheses in a header, with the spaces before it.
_PARENTHESIZED_TEXT_PATTERN = re.compile(r" *[(].*[)]")


def forward_fill_times(table: RawTable, header: str) -> RawTable:
    """Copy each time under `header` into the empty cells below it, if every time spans equally many rows.

    That is the layout in which a time is written only for the first of its replicates.
    """
    cells = table.frame[header].to_numpy()
    is_filled = table.frame[header].notna().to_numpy() & (cells != "")
    block_sizes = np.diff(np.flatnonzero(np.r_[is_filled, True]))
    if not is_filled[0] or len(block_sizes) < 2:
        return table
    if len(set(block_sizes.tolist())) > 1 or block_sizes[0] == 1:
        return table
    source_rows = np.repeat(np.flatnonzero(is_filled), block_sizes)
    table = table.with_column(header, cells[source_rows], table.addresses[header][source_rows])
    return table.with_notes(MinorNote(f"Copied each time in '{header}' down to the rows below it."))


def normalize_time_column(
    table: RawTable, header: str, expected_header: str | None, option: TimeUnitOption | None = None
) -> RawTable:
    """Convert the times under `header` to plain numbers in one unit, which the resulting header states.

    The unit is that of `expected_header`, or else that of `header`, or else the most common unit of the cells.

    Parameters
    ----------
    table
        The table with the time column.
    header
        Header of the time column.
    expected_header
        Header that the caller requires, such as the time column of a trained model. It is ignored if None, or if
        `table` has such a column already.
    option
        The command's `time_unit`, which is the unit of the first field of clock times such as 5:30.

    Raises
    ------
    DataError
        If a time is invalid or ambiguous.
    """
    if expected_header is not None and table.find_header(expected_header) is not None:
        expected_header = None
    header_unit = find_time_unit(header)
    expected_unit = find_time_unit(expected_header) if expected_header else None
    parser = ColumnParser(table)
    option = option or TimeUnitOption()
    duration_by_text = {} if parser.has_only_plain_numbers(header) else _parse_durations(parser, header, option)
    if not duration_by_text:
        # Plain numbers are converted only under a generated header, and only if their unit is known or irrelevant.
        is_convertible = expected_unit is None or header_unit is not None
        if expected_header is None or header not in table.generated_headers or not is_convertible:
            return table

    unit_counts = Counter(duration.unit for duration in duration_by_text.values())
    has_clock_times = any(map(CLOCK_TIME_PATTERN.fullmatch, duration_by_text))
    # For clock times the option selects the format, so the result must not contradict it.
    option_unit = option.value if has_clock_times else None
    unit = expected_unit or header_unit or option_unit or _choose_common_unit(unit_counts)
    table = table.with_column(header, _convert_times(parser, header, duration_by_text, unit))
    if (set(unit_counts) | {header_unit}) - {unit, None}:
        table = table.with_notes(MinorNote(f"Converted all times to {unit}."))
    if has_clock_times:
        clock_format = "min:s" if unit_counts["min"] else "h:min"
        short_text = next((text for text in duration_by_text if text.count(":") == 1 and "day" not in text), None)
        if short_text or unit_counts["min"]:
            table = table.with_notes(
                f"Read times such as {short_text or next(iter(duration_by_text))} as {clock_format}."
            )

    if expected_header and (expected_unit or not duration_by_text):
        return table.rename_columns({header: expected_header})
    if header_unit:
        return table
    header_with_unit = f"{_PARENTHESIZED_TEXT_PATTERN.sub('', header)} ({unit})"
    return table.rename_columns({header: table.get_unique_header(header_with_unit)})


def validate_declared_time_unit(table: RawTable, header: str) -> None:
    """Raise `DataError` if the time column `header` states another unit than the one declared for `table`."""
    header_unit = find_time_unit(header)
    if header_unit and table.declared_time_unit and header_unit != table.declared_time_unit:
        raise DataError(
            f"The time unit given for {table.name} is {table.declared_time_unit}, but its column '{header}' is in "
            f"{header_unit}. Correct the unit, or leave it out.",
            location=f"{table.name}, column '{header}'",
        )


def _choose_common_unit(unit_counts: Counter[str]) -> str | None:
    """Return the most frequent of `unit_counts`, the longer unit on a tie; or None if it is empty.

    Days replace weeks or months that are mixed with other units, so that short times do not become small fractions.
    """
    unit = max(unit_counts, key=lambda name: (unit_counts[name], SECONDS_PER_UNIT[name]), default=None)
    if len(unit_counts) > 1 and unit in ("weeks", "months"):
        return "days"
    return unit


def _convert_times(
    parser: ColumnParser, header: str, duration_by_text: dict[str, Duration], unit: str | None
) -> FloatArray:
    """Return each row's time in `unit`. A cell that is not in `duration_by_text` has the unit of `header`."""
    table = parser.table
    header_unit = find_time_unit(header)
    codes, texts = parser.factorize_column(header)
    seconds_by_code = [duration_by_text[text].seconds if text in duration_by_text else np.nan for text in texts]
    # The code -1 of a missing value selects the appended NaN.
    seconds = np.array([*seconds_by_code, np.nan])[codes]
    is_unitless = np.isnan(seconds)
    unitless_table = table.with_column(header, table.frame[header].where(is_unitless))
    unitless_times = ColumnParser(unitless_table).parse_numbers(header)

    # Zero needs no unit.
    needs_unit = unitless_times > 0
    if duration_by_text and not header_unit and needs_unit.any():
        row_index = int(needs_unit.argmax())
        location = table.format_cell_address(row_index, header)
        raise DataError(
            f"{location} holds {unitless_times[row_index]:g} with no unit, but other times have one. "
            "Add its unit, or put the unit in the header.",
            location=location,
        )
    seconds_per_unit = SECONDS_PER_UNIT.get(unit or "", 1.0)
    seconds_per_header_unit = SECONDS_PER_UNIT.get(header_unit or "", seconds_per_unit)
    header_unit_factor = seconds_per_header_unit / seconds_per_unit
    return np.where(is_unitless, unitless_times * header_unit_factor, seconds / seconds_per_unit)


def _parse_durations(parser: ColumnParser, header: str, option: TimeUnitOption) -> dict[str, Duration]:
    """Parse each distinct cell under `header` that has a unit or is a clock time, and return the results by text."""
    duration_by_text = parse_clock_times(parser, header, option)
    for text in parser.factorize_column(header).categories:
        parts = split_duration(text)
        duration = None if parts is None else _convert_duration_parts(parts)
        if duration is not None:
            duration_by_text[text] = duration
    return duration_by_text


def _convert_duration_parts(parts: DurationParts) -> Duration | None:
    """Convert `parts` to seconds; return None if its number is invalid or ambiguous."""
    if _AMBIGUOUS_COMMA_PATTERN.fullmatch(parts.number):
        return None
    value = parse_float(parts.number.replace(",", "."), ".")
    if value is None:
        return None
    unit = str(find_time_unit(parts.unit))
    return Duration(seconds=value * SECONDS_PER_UNIT[unit], unit=unit)
