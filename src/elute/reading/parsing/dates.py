"""Conversion of sampling dates to the days since each curve's start."""

import re

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError
from elute.core.grouping import factorize_rows, forward_fill_codes
from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import normalize_cell
from elute.reading.parsing.columns import ColumnParser

ELAPSED_DAYS_HEADER = "Time (days)"
# Heuristic: a reading up to this fraction of its column's maximum is zero within assay noise.
MAX_INITIAL_FRACTION = 0.02

# 2024-03-01, 1/3/24, 01.03.2024, 1-Mar-2024 or "Mar 1, 2024", with an optional time of day.
_DATE_PATTERN = re.compile(
    r"(?P<first>\d{4}|\d{1,2}|[a-z]{3,9})[-/. ](?P<second>\d{1,2}|[a-z]{3,9})(?:[-/. ]|, )(?P<third>\d{4}|\d{1,2})"
    r"(?:[ T](?P<clock>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?))?",
    re.IGNORECASE,
)
_LABEL_KINDS = (*NAME_KINDS, ColumnKind.REPLICATE)


def has_only_dates(parser: ColumnParser, header: str) -> bool:
    """Return whether the column `header` has at least two distinct cells, and every filled cell is a date."""
    # The first cell excludes a long column of numbers cheaply.
    if not all(_DATE_PATTERN.fullmatch(normalize_cell(cell)) for cell in parser.table.frame[header].iloc[:1]):
        return False
    _, texts = parser.factorize_column(header)
    return len(texts) > 1 and all(map(_DATE_PATTERN.fullmatch, texts))


def convert_dates_to_days(table: RawTable, header: str, *, is_time_column: bool) -> RawTable:
    """Replace the dates under `header` by the days since each curve's first date, on which its reading must be zero.

    Unless `is_time_column`, the dates may be those of manufacture, and `table` is returned unchanged if they do not
    fit curves.

    Raises
    ------
    DataError
        If the order of day and month is ambiguous, or the start of a curve in a time column is unknown.
    """
    parser = ColumnParser(table)
    other_headers = [
        name for name in table.headers if name != header and classify_header(name) is not ColumnKind.REMARK
    ]
    label_headers = [
        name for name in other_headers if classify_header(name) in _LABEL_KINDS or not parser.has_measurements(name)
    ]
    label_codes = [forward_fill_codes(parser.factorize_column(name).codes) for name in label_headers]
    # A label that is unique to each row names a sample, and not a curve.
    curve_codes = factorize_rows([codes for codes in label_codes if codes.max() < len(codes) - 1], len(table.frame))
    reading_headers = [name for name in other_headers if name not in label_headers]
    release_headers = [name for name in reading_headers if classify_header(name) is ColumnKind.RELEASE]

    candidates = _compute_elapsed_days(parser, header, curve_codes)
    is_start_known = bool(candidates and reading_headers) and all(
        _starts_at_zero(parser.coerce_to_numeric(name), candidates[0]) for name in release_headers or reading_headers
    )
    location = table.format_cell_address(0, header)
    if not is_start_known:
        if not is_time_column:
            return table
        raise DataError(
            f"{location} holds a date, but the start of the test is unknown. Add a row with the start date and "
            "readings of zero, or give the time since the test began.",
            location=location,
        )
    if not np.array_equal(candidates[0], candidates[-1], equal_nan=True):
        raise DataError(
            f"{location} holds a date that could be day/month or month/day. Write dates as year-month-day.",
            location=location,
        )
    table = table.with_column(header, candidates[0]).with_notes(f"Read '{header}' as days since the first date.")
    return table.rename_columns({header: table.get_unique_header(ELAPSED_DAYS_HEADER)})


def _compute_elapsed_days(parser: ColumnParser, header: str, curve_codes: IntArray) -> list[FloatArray]:
    """Return the days since the first date of each of `curve_codes`, for each valid order of day and month."""
    codes, texts = parser.factorize_column(header)
    candidates = []
    for is_day_first in (True, False):
        try:
            dates = [_parse_date(text, is_day_first=is_day_first) for text in texts]
        except ValueError:
            continue
        # The code -1 of a missing value selects the appended NaN.
        days = pd.Series(np.array([*((date - dates[0]) / pd.Timedelta(days=1) for date in dates), np.nan])[codes])
        candidates.append((days - days.groupby(curve_codes).transform("min")).to_numpy())
    return candidates


def _parse_date(text: str, *, is_day_first: bool) -> pd.Timestamp:
    """Parse `text`, in which `is_day_first` orders a numeric day and month before the year. Raise `ValueError`."""
    match = _DATE_PATTERN.fullmatch(text)
    if match is None:
        raise ValueError(text)
    first, second, third = match["first"], match["second"], match["third"]
    if not (first + second).isdigit() or re.fullmatch(r"\d{4}", first):
        return pd.Timestamp(text)
    # Dates with points are always day first.
    day, month = (first, second) if is_day_first or text[len(first)] == "." else (second, first)
    return pd.Timestamp(f"{third.rjust(3, '0').rjust(4, '2')}-{month:0>2}-{day:0>2} {match['clock'] or ''}")


def _starts_at_zero(values: FloatArray, elapsed_days: FloatArray) -> bool:
    """Return whether `values` are zero or missing where `elapsed_days` is zero, and positive at some later time."""
    maximum = np.nanmax(values[elapsed_days > 0], initial=0)
    return bool(maximum > 0 and not (np.abs(values[elapsed_days == 0]) > MAX_INITIAL_FRACTION * maximum).any())
