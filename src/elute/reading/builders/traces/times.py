"""Conversion of the time columns of a table of traces, as instruments write them, to numbers in one unit."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import DataError, EluteError
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.typing import BoolArray, FloatArray
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.reading.builders.traces.detection import find_time_headers, get_quantity_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import CLOCK_TIME_PATTERN, normalize_cell
from elute.reading.parsing.clock_times import has_times_of_day
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.dates import has_only_dates
from elute.reading.parsing.durations import normalize_time_column, validate_declared_time_unit
from elute.reading.schema.overrides import RoleOverrides

MILLISECONDS_PER_SECOND = 1_000
# Heuristic: consecutive readings are at most this many median sampling intervals apart.
MAX_INTERVAL_RATIO = 2

_MILLISECONDS_PATTERN = re.compile(r"\b(?:ms|msec|milliseconds?)\b")
_TIME_WORD_PATTERN = re.compile(r"(?i)\b(?:time|zeit|temps|tiempo|tempo)\b")
# A duration in several units, such as "1 h 5 min 30 s" or "1m30s".
_COMPOUND_DURATION_PATTERN = re.compile(
    r"(?:(?P<days>\d+) ?d ?)?(?:(?P<h>\d+) ?h ?)?(?:(?P<min>\d+) ?m(?:in)? ?)?(?:(?P<s>\d+(?:[.,]\d+)?) ?s(?:ec)?)?"
)
# Clock times whose fields are certain: "1:30.5" has minutes and seconds, and "1.02:30:00" starts with days.
_FRACTIONAL_CLOCK_PATTERN = re.compile(r"(?:(?P<h>\d+):)?(?P<min>\d+):(?P<s>[0-5]\d[.,]\d+)")
_DAYS_CLOCK_PATTERN = re.compile(r"(?P<days>\d+)[.:](?P<h>[0-2]?\d):(?P<min>[0-5]\d):(?P<s>[0-5]\d(?:[.,]\d+)?)")


class TimedTable(NamedTuple):
    """A table whose `time_headers` hold plain numbers in the unit of the first."""

    table: RawTable
    time_headers: list[str]


def convert_time_columns(table: RawTable, overrides: RoleOverrides) -> TimedTable:
    """Convert the time columns of `table`, or the one that `overrides` names, and drop those that repeat them.

    Raises
    ------
    EluteError
        If `table` has no time column, or a time is invalid or ambiguous.
    """
    overrides = overrides.with_file_roles(table)
    time_headers = find_time_headers(table, overrides) or _guess_time_headers(table)
    if not time_headers:
        raise EluteError(f"{table.name} has no time column among {format_names(table.headers)}. Name it with `time`.")
    table, time_headers = _drop_redundant_times(table, time_headers, overrides)
    if len(time_headers) == 1:
        table = _drop_rows_below_clock_times(table, time_headers[0])

    converted_headers: list[str] = []
    for header in time_headers:
        validate_declared_time_unit(table, get_quantity_header(table, header))
        column_index = table.headers.index(header)
        table = _convert_column(table, header)
        converted_headers.append(table.headers[column_index])

    first_unit = find_time_unit(converted_headers[0])
    for header in converted_headers[1:]:
        unit = find_time_unit(header)
        if unit and first_unit and unit != first_unit:
            factor = SECONDS_PER_UNIT[unit] / SECONDS_PER_UNIT[first_unit]
            table = table.with_column(header, factor * ColumnParser(table).parse_numbers(header))
    return TimedTable(table=table, time_headers=converted_headers)


def _guess_time_headers(table: RawTable) -> list[str]:
    """Return the first column of `table` that holds only clock times, or has a time and its unit in the header."""
    parser = ColumnParser(table)
    for header in table.headers:
        if (_TIME_WORD_PATTERN.search(header) and find_time_unit(header)) or _has_only_clock_times(parser, header):
            return [header]
    return []


def _has_only_clock_times(parser: ColumnParser, header: str) -> bool:
    if parser.has_only_plain_numbers(header):
        return False
    texts = parser.factorize_column(header).categories
    return len(texts) > 2 and all(map(CLOCK_TIME_PATTERN.fullmatch, texts))


def _drop_redundant_times(table: RawTable, time_headers: list[str], overrides: RoleOverrides) -> TimedTable:
    """Drop the time stamps beside elapsed times, and each of `time_headers` that directly follows another one."""
    parser = ColumnParser(table)
    assigned_names = (*overrides.id, *overrides.group, *overrides.descriptor, *overrides.ignore, *overrides.target)
    assigned_headers = set(map(table.find_header, assigned_names))
    stamp_headers = [
        header
        for header in table.headers
        if header not in assigned_headers
        and (has_times_of_day(parser, header) or has_only_dates(parser, header))
        # A stamp that is constant within each run labels it.
        and 2 * len(parser.factorize_column(header).categories) > len(table.frame)
    ]
    elapsed_headers = [header for header in time_headers if header not in stamp_headers]
    if not elapsed_headers:
        return TimedTable(table=table, time_headers=time_headers)
    repeated_headers = [
        header
        for previous_header, header in pairwise(header for header in table.headers if header not in stamp_headers)
        if previous_header in elapsed_headers
        and header in elapsed_headers
        and find_time_unit(header) != find_time_unit(previous_header)
    ]
    dropped_headers = [*stamp_headers, *repeated_headers]
    if dropped_headers:
        table = table.select_columns([header for header in table.headers if header not in dropped_headers])
        table = table.with_notes(MinorNote(f"Left out {format_names(dropped_headers)}: the times in another form."))
    return TimedTable(table=table, time_headers=[header for header in time_headers if header not in dropped_headers])


def _drop_rows_below_clock_times(table: RawTable, header: str) -> RawTable:
    """Drop the rows after the last clock time under `header`, if a blank line precedes them.

    Plate readers append a table of results to the readings.
    """
    if table.is_dataframe or ColumnParser(table).has_only_plain_numbers(header):
        return table
    cells = table.frame[header].to_numpy()
    end = next(
        (end for end in range(len(cells), 1, -1) if CLOCK_TIME_PATTERN.fullmatch(normalize_cell(cells[end - 1]))), None
    )
    address_steps = np.diff(table.addresses[header])
    if end is None or end == len(cells) or address_steps[end - 1] <= address_steps.min():
        return table
    note = f"Skipped the rows from {table.format_cell_address(end, header)}, which follow the last time."
    return table.select_rows(np.arange(end)).with_notes(note)


def _convert_column(table: RawTable, header: str) -> RawTable:
    """Convert the times under `header` to plain numbers. The header changes if its unit does."""
    parser = ColumnParser(table)
    if parser.has_only_plain_numbers(header):
        if not _MILLISECONDS_PATTERN.search(header):
            return table
        table = table.with_column(header, parser.parse_numbers(header) / MILLISECONDS_PER_SECOND)
        return table.rename_columns({header: table.get_unique_header(_MILLISECONDS_PATTERN.sub("s", header))})

    if has_only_dates(parser, header):
        location = table.format_cell_address(0, header)
        raise DataError(
            f"{location} holds a date, but the start of the run is unknown. Add a column of elapsed times.",
            location=location,
        )
    codes, texts = parser.factorize_column(header)
    has_clock_times = any(map(CLOCK_TIME_PATTERN.fullmatch, texts))
    rewritten_texts = [_rewrite_as_seconds(text) for text in texts]
    if rewritten_texts != texts:
        # The code -1 of a missing value selects the appended empty cell.
        table = table.with_column(header, np.array([*rewritten_texts, ""], object)[codes])
    column_index = table.headers.index(header)
    expected_header = None
    if not find_time_unit(header):
        unit = table.declared_time_unit or "s"
        expected_header = table.get_unique_header(f"Time ({unit})", f"{header} ({unit})")
    table = normalize_time_column(table, header, expected_header)

    new_header = table.headers[column_index]
    new_unit = find_time_unit(new_header)
    if not has_clock_times or new_unit is None:
        return table
    times = ColumnParser(table).parse_numbers(new_header)
    is_padded = _find_padded_times(times * SECONDS_PER_UNIT[new_unit])
    if not is_padded.any():
        return table
    table = table.with_column(new_header, np.where(is_padded, times / SECONDS_PER_UNIT["min"], times))
    return table.with_notes("Read the times of the first hour, such as 58:30:00 before 1:00:00, as min:s.")


def _rewrite_as_seconds(text: str) -> str:
    """Return a duration such as "1 min 30 s" or "1:30.5" as "90.5 s", and any other `text` unchanged."""
    for pattern in (_COMPOUND_DURATION_PATTERN, _FRACTIONAL_CLOCK_PATTERN, _DAYS_CLOCK_PATTERN):
        match = pattern.fullmatch(text)
        number_by_unit = {unit: number for unit, number in match.groupdict().items() if number} if match else {}
        if len(number_by_unit) > 1:
            seconds = sum(
                float(number.replace(",", ".")) * SECONDS_PER_UNIT[unit] for unit, number in number_by_unit.items()
            )
            return f"{seconds:.6f} s"
    return text


def _find_padded_times(seconds: FloatArray) -> BoolArray:
    """Return which of `seconds` are 60 times too long, because a spreadsheet has turned 58:30 into 58:30:00.

    A plate reader omits the hours during the first hour. Such times are whole minutes, and fall back to just over an
    hour in a step that continues them once they are divided by 60.
    """
    minute = SECONDS_PER_UNIT["min"]
    hour = SECONDS_PER_UNIT["h"]
    is_padded = np.zeros(len(seconds), bool)
    for start, end in pairwise([0, *(1 + np.flatnonzero(np.diff(seconds) < 0))]):
        corrected = seconds[start:end] / minute
        steps = np.diff(np.unique(corrected))
        is_first_hour = len(steps) > 0 and corrected[-1] < hour and np.allclose(corrected, corrected.round())
        if is_first_hour and hour <= round(seconds[end]) <= corrected[-1] + MAX_INTERVAL_RATIO * np.median(steps):
            is_padded[start:end] = True
    return is_padded
