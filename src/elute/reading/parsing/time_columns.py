"""Preparation of the time column before a table is reshaped: dates, units stated elsewhere, fractions and words."""

import re

import numpy as np

from elute.core.durations import replace_fractions, split_duration
from elute.core.exceptions import DataError
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.units import find_time_unit
from elute.data.header_patterns import ColumnKind, classify_header, normalize_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import PLAIN_NUMBER_PATTERN, match_number
from elute.reading.parsing.clock_times import has_times_of_day
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.dates import convert_dates_to_days, has_only_dates
from elute.reading.parsing.labels import is_statistic, is_time_unit, parse_time_label
from elute.reading.parsing.time_notations import convert_time_notations
from elute.reading.parsing.value_units import find_title_time_unit

# Heuristic: a row continues the curves if each reading is at least this fraction of the one above, and at most
# `MAX_READING`, beyond which it is a weight or a volume.
MIN_CONTINUING_RATIO = 0.9
MAX_READING = 120

_TIME_UNIT_HEADER_PATTERN = re.compile(
    r"(?:(?:sampling )?time ?(?:point )?|t )?(?:units?|uom)(?: of time)?|column [a-z]+"
)
_DATE_HEADER_PATTERN = re.compile(
    r"(?:(?:sampling|sample|collection|pull) )?(?:date(?: ?time)?|timestamp)(?: sampled)?"
)
# The abscissa of a kinetic plot: "√t", "t½" or "Time (h^0.5)".
_TRANSFORMED_TIME_PATTERN = re.compile(r"(?i)[√½^]|1/2|sqrt|\blog|\bln\b")
# A sampling time in words.
_VERBAL_TIME_PATTERN = re.compile(
    r"(?i)night|^o/n$|morning|evening|noon|weekend|\b(?:next|later|after|hours?|hrs?|days?|weeks?|months?)\b"
    r"|^(?:about|approx\w*|ca|circa|around|[~≈])\.? ?\d"
)
# Rows that are not samples of the curve, although their values can resemble its last reading.
_NON_SAMPLE_PATTERN = re.compile(
    r"(?i)∞|\binf|spin|assay|content|recover|residu|total|weight|mass|dose|claim|limit|spec|target|potency|volume"
    r"|half|lag|factor|\b[fr][12²]|\bt ?\d"
)


def prepare_time_columns(table: RawTable, named_header: str | None) -> RawTable:
    """Return `table` with times that are numbers, durations or clock times, and with their unit in cells or header.

    `named_header` is the time column that the user or a model names, or None.

    Raises
    ------
    DataError
        If a sampling time is given in words, or dates cannot be converted.
    """
    table = convert_time_notations(table, named_header)
    named_header = named_header and table.find_header(named_header)
    headers = [named_header] if named_header else [name for name in table.headers if _is_time_header(name)]
    if not headers:
        return _convert_date_column(table)
    transformed_headers = [name for name in headers if _TRANSFORMED_TIME_PATTERN.search(name)]
    if 0 < len(transformed_headers) < len(headers):
        headers = [name for name in headers if name not in transformed_headers]
        table = table.select_columns([name for name in table.headers if name not in transformed_headers])
        table = table.with_notes(MinorNote(f"Skipped the columns {format_names(transformed_headers)}."))
    parser = ColumnParser(table)
    timestamp_headers = [name for name in headers if has_only_dates(parser, name) or has_times_of_day(parser, name)]
    headers = [name for name in headers if name not in timestamp_headers] or headers
    if len(headers) != 1:
        return table
    header = headers[0]
    if header in timestamp_headers:
        return convert_dates_to_days(table, header, is_time_column=True) if has_only_dates(parser, header) else table
    if timestamp_headers:
        table = table.select_columns([name for name in table.headers if name not in timestamp_headers])
        table = table.with_notes(
            f"Read '{header}' as the time, and skipped the timestamps in '{timestamp_headers[0]}'."
        )
    if not parser.has_only_plain_numbers(header):
        if not parser.has_times(header) and not find_time_unit(header):
            return table
        table = _convert_fractions(table, header)
        _reject_verbal_times(ColumnParser(table), header)
    unit_header = _find_unit_column(parser, header)
    if unit_header is not None:
        return _merge_unit_column(table, header, unit_header)
    return apply_title_time_unit(table, header)


def apply_title_time_unit(table: RawTable, header: str | None) -> RawTable:
    """Append the time unit in the title of `table` to the time column `header`, unless that or its cells have one."""
    unit = find_title_time_unit(table.title)
    if unit is None or header is None or find_time_unit(header):
        return table
    _, texts = ColumnParser(table).factorize_column(header)
    if any(split_duration(text) or ":" in text for text in texts if text[0].isdigit()):
        return table
    return table.rename_columns({header: table.get_unique_header(f"{header} ({unit})")})


def _is_time_header(header: str) -> bool:
    return classify_header(header) is ColumnKind.TIME


def _convert_date_column(table: RawTable) -> RawTable:
    """Convert the only column of sampling dates in `table`, unless its other headers are times."""
    headers = [header for header in table.headers if _DATE_HEADER_PATTERN.fullmatch(normalize_header(header))]
    if len(headers) != 1 or not has_only_dates(ColumnParser(table), headers[0]):
        return table
    if any(label and label.unit for label in map(parse_time_label, table.headers)):
        return table
    return convert_dates_to_days(table, headers[0], is_time_column=False)


def _convert_fractions(table: RawTable, header: str) -> RawTable:
    """Replace cells such as "1/4" and "1½" under `header` by numbers."""
    codes, texts = ColumnParser(table).factorize_column(header)
    cells = table.frame[header].to_numpy(object).copy()
    has_fractions = False
    for code, text in enumerate(texts):
        number_text = replace_fractions(text)
        if number_text != text and PLAIN_NUMBER_PATTERN.fullmatch(number_text):
            cells[codes == code] = float(number_text.replace(",", "."))
            has_fractions = True
    # If every cell has a slash, they may be dates without a year.
    if not has_fractions or all("/" in text for text in texts):
        return table
    return table.with_column(header, cells)


def _reject_verbal_times(parser: ColumnParser, header: str) -> None:
    """Raise `DataError` for a word under `header`, such as "overnight", whose row is a sample of the curves."""
    table = parser.table
    if not parser.has_times(header):
        return
    codes, texts = parser.factorize_column(header)
    for code, text in enumerate(texts):
        if (
            not (text[0].isalpha() or text[0] in "~≈")
            or split_duration(text)
            or is_statistic(text)
            or _NON_SAMPLE_PATTERN.search(text)
        ):
            continue
        row_index = int(np.argmax(codes == code))
        readings = np.array([parser.coerce_to_numeric(name) for name in table.headers if name != header], ndmin=2)
        if not readings.size or np.isnan(readings[:, row_index]).all():
            continue
        row = readings[:, row_index]
        previous_row = readings[:, max(row_index - 1, 0)]
        is_continuation = (
            row_index > 0 and not ((row < MIN_CONTINUING_RATIO * previous_row) | (row > MAX_READING)).any()
        )
        if is_continuation or _VERBAL_TIME_PATTERN.search(text):
            location = table.format_cell_address(row_index, header)
            raise DataError(
                f"{location} holds '{text}' where a number is needed. Write the time since the test began, or delete "
                "the row if it is not a sample.",
                location=location,
            )


def _find_unit_column(parser: ColumnParser, header: str) -> str | None:
    """Return the header of the column that gives the unit of each time under `header`, or None."""
    headers = parser.table.headers
    for index, name in enumerate(headers):
        words = normalize_header(name)
        if name == header or not _TIME_UNIT_HEADER_PATTERN.fullmatch(words):
            continue
        # Without "time" in its header, a column of units belongs to the column on its left.
        if "time" not in words and headers[max(index - 1, 0)] != header:
            continue
        _, texts = parser.factorize_column(name)
        if texts and all(map(is_time_unit, texts)):
            return name
    return None


def _merge_unit_column(table: RawTable, header: str, unit_header: str) -> RawTable:
    """Remove the column `unit_header`, and state its only unit in `header`, or each of its units in that row's time."""
    parser = ColumnParser(table)
    unit_codes, unit_texts = parser.factorize_column(unit_header)
    units = {find_time_unit(text) for text in unit_texts}
    table = table.select_columns([name for name in table.headers if name != unit_header])
    header_unit = find_time_unit(header)
    if units == {header_unit}:
        return table
    if len(units) == 1 and header_unit is None:
        return table.rename_columns({header: table.get_unique_header(f"{header} ({units.pop()})")})
    cells = table.frame[header].to_numpy(object).copy()
    time_codes, time_texts = parser.factorize_column(header)
    is_number = np.array([*(match_number(text) is not None for text in time_texts), False])
    for row_index in np.flatnonzero(is_number[time_codes] & (unit_codes >= 0)):
        cells[row_index] = f"{time_texts[time_codes[row_index]]} {unit_texts[unit_codes[row_index]]}"
    return table.with_column(header, cells)
