"""Reshaping of a plate reader's export that has one row for each well, and its times across the top."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.durations import split_duration
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.builders.traces.detection import is_non_run_name
from elute.reading.io.grid import Cell
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import CLOCK_TIME_PATTERN, PLAIN_NUMBER_PATTERN, normalize_cell

# Heuristic: with fewer times across the top, they may be the names of runs, such as incubation times.
MIN_TIME_COLUMN_COUNT = 10
# Heuristic: a row of times, if it is not the header, is among this many first rows.
TIME_ROW_SEARCH_COUNT = 3

SIGNAL_HEADER = "Signal"


class _TimeAxis(NamedTuple):
    """The name of the times, the time of each column of readings by header, and the row that holds them, if any."""

    name: str
    cell_by_header: dict[str, Cell]
    row_index: int | None


def melt_well_rows(table: RawTable) -> RawTable:
    """Return `table` with one row for each reading if its times run across the top, and otherwise `table` itself."""
    axis = _find_time_axis(table)
    if axis is None:
        return table
    reading_headers = list(axis.cell_by_header)
    label_headers = [header for header in table.headers if header not in axis.cell_by_header]
    names = [normalize_cell(cell) for cell in table.frame[label_headers[0]]]
    is_run = np.array([not is_non_run_name(name) for name in names])
    skipped_names = [name for name, is_kept in zip(names, is_run, strict=True) if not is_kept]
    if axis.row_index is not None:
        is_run[axis.row_index] = False
    wells = table.select_rows(is_run)

    well_count = len(wells.frame)
    repeated_labels = wells.select_columns(label_headers).select_rows(
        np.repeat(np.arange(well_count), len(reading_headers))
    )
    # The header of the labels may be that of the times, as in "Time [s]" above the names of the wells.
    new_headers = {
        header: table.get_unique_header(f"Label {index}" if index else "Run")
        for index, header in enumerate(label_headers)
        if axis.name in (header, _get_lower_header(table, header)) or (index == 0 and axis.row_index is not None)
    }
    addresses = np.column_stack([wells.addresses[header] for header in reading_headers]).ravel()
    times = pd.Series(list(axis.cell_by_header.values()) * well_count, dtype=object).to_numpy()
    time_addresses = addresses
    if axis.row_index is not None:
        time_addresses = np.tile([table.addresses[header][axis.row_index] for header in reading_headers], well_count)
    long_table = (
        replace(repeated_labels.rename_columns(new_headers), header_parts={})
        .with_column(axis.name, times, time_addresses)
        .with_column(SIGNAL_HEADER, wells.frame[reading_headers].to_numpy(object).ravel(), addresses)
    )
    return long_table.with_notes(*(f"Left out the row '{name}': not a separate run." for name in skipped_names))


def _find_time_axis(table: RawTable) -> _TimeAxis | None:
    """Return the times in a first row of `table` that is labeled as times, or else in its headers; or None."""
    if len(table.headers) <= MIN_TIME_COLUMN_COUNT or table.spectra:
        return None
    for row_index in range(min(len(table.frame), TIME_ROW_SEARCH_COUNT)):
        first_cell, *cells = table.frame.iloc[row_index]
        if _is_time_name(normalize_cell(first_cell)) and all(_is_time(normalize_cell(cell)) for cell in cells):
            return _TimeAxis(normalize_cell(first_cell), dict(zip(table.headers[1:], cells, strict=True)), row_index)

    text_by_header = {header: _get_lower_header(table, header) for header in table.headers}
    time_by_header = {header: text for header, text in text_by_header.items() if _is_time(text)}
    if len(time_by_header) < MIN_TIME_COLUMN_COUNT or len(time_by_header) == len(table.headers):
        return None
    time_header = next((header for header, text in text_by_header.items() if _is_time_name(text)), None)
    if time_header is None:
        has_units = not any(PLAIN_NUMBER_PATTERN.fullmatch(text) and text != "0" for text in time_by_header.values())
        return _TimeAxis("Time", time_by_header, None) if has_units else None
    # If the column of that name holds times, the numbers across the top are the names of runs.
    if any(_is_time(normalize_cell(cell)) for cell in table.frame[time_header].iloc[:TIME_ROW_SEARCH_COUNT]):
        return None
    return _TimeAxis(text_by_header[time_header], time_by_header, None)


def _get_lower_header(table: RawTable, header: str) -> str:
    return table.header_parts.get(header, ("", header))[1]


def _is_time_name(text: str) -> bool:
    return classify_header(text) is ColumnKind.TIME and not _is_time(text)


def _is_time(text: str) -> bool:
    return bool(PLAIN_NUMBER_PATTERN.fullmatch(text) or CLOCK_TIME_PATTERN.fullmatch(text) or split_duration(text))
