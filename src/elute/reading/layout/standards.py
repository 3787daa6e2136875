"""Separation of calibration tables from the samples that share their sheet."""

import re
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from elute.core.notes import MinorNote
from elute.core.units import MG_PER_ML_PER_UNIT, find_unit
from elute.data.header_patterns import NAME_KINDS, AssayRole, ColumnKind, classify_assay_header, classify_header
from elute.reading.io.grid import Cell, Grid
from elute.reading.layout.header_rows import count_cells, format_cells, is_filled, list_filled_rows
from elute.reading.layout.raw_table import format_column_letters
from elute.reading.layout.time_axes import find_time_axes
from elute.reading.parsing.cells import normalize_cell, parse_loose_number
from elute.reading.parsing.labels import infer_quantity_header, is_statistic, parse_time_label

# Heuristic: a sheet that was laid out by hand is no larger than this. The limits keep large tables fast.
MAX_SEARCH_ROW_COUNT = 500
MAX_SEARCH_COLUMN_COUNT = 200
# Heuristic: standards in rows have at most this many, for the concentrations and the replicate readings.
MAX_SERIES_COUNT = 10
# Two points always lie on a line, so they are no evidence of a calibration.
MIN_STANDARD_COUNT = 3
# Heuristic: even a poor calibration exceeds this correlation, unlike a descriptor and a response.
MIN_STANDARD_CORRELATION = 0.9
# The caption and the fitted line are at most this many rows from the standards, including empty rows.
MAX_ANNOTATION_DISTANCE = 2

_CAPTION_PATTERN = re.compile(r"(?i)\b(?:standards?|std|calibration|linearity)\b")
# "Slope", "R² = 0.999", "y = 0.015x + 0.004".
_FITTED_LINE_PATTERN = re.compile(r"(?i)slope|intercept|equation|regression|correlation|r ?\^?[2²]|r[ -]squared|y ?=")
_READING_QUANTITIES = ("Absorbance", "Reading")


class SeparatedGrid(NamedTuple):
    """A sheet without its calibration tables, and a grid for each of those."""

    samples: Grid
    standards: list[Grid]


class _Region(NamedTuple):
    rows: range
    columns: range


def separate_standards(grid: Grid) -> SeparatedGrid:
    """Move each table of standards out of `grid`, provided that a table of samples remains.

    Standards are concentrations and proportional readings without times, above, below or beside the samples.
    """
    samples = grid
    standards = []
    has_horizontal_standards = False
    # A long table repeats its labels in every row.
    is_concentration_header = cache(_is_concentration_header)
    for row_index, row in enumerate(grid.rows[:MAX_SEARCH_ROW_COUNT]):
        for column, cell in enumerate(row[:MAX_SEARCH_COLUMN_COUNT]):
            if not isinstance(cell, str) or not is_concentration_header(cell):
                continue
            region = _find_standards_region(samples.rows, row_index, column)
            if region is not None:
                standards.append(_crop_grid(grid, region))
                samples = _remove_standards(samples, region)
            elif region := _find_horizontal_region(samples.rows, row_index, column):
                standards.append(_transpose_grid(_crop_grid(grid, region)))
                samples = _remove_standards(samples, region)
                has_horizontal_standards = True
    if has_horizontal_standards and len(standards) == 1 and not any(count_cells(row).numeric for row in samples.rows):
        return SeparatedGrid(samples=standards[0], standards=[])
    if not standards or not _has_samples(samples):
        return SeparatedGrid(samples=grid, standards=[])
    return SeparatedGrid(samples=samples, standards=standards)


def _is_concentration_header(cell: str) -> bool:
    # The first test is cheap, and excludes the numbers of a text file.
    if not cell.lstrip(" ([µ")[:1].isalpha():
        return False
    return classify_assay_header(cell) is AssayRole.CONCENTRATION or find_unit(cell, MG_PER_ML_PER_UNIT) is not None


def is_reading_header(header: str) -> bool:
    """Return whether `header` names the response of an instrument."""
    return classify_assay_header(header) is AssayRole.READING or infer_quantity_header(header) in _READING_QUANTITIES


def _find_standards_region(rows: list[list[Cell]], header_index: int, concentration_column: int) -> _Region | None:
    """Return the table in `rows` that has its concentration header at the given cell, if it is one of standards."""
    headers = format_cells(rows[header_index])
    start = concentration_column
    while start > 0 and headers[start - 1]:
        start -= 1
    end = concentration_column + 1
    while end < len(headers) and headers[end]:
        end += 1
    if _has_adjoining_samples(rows[header_index + 1 :], headers, range(start, concentration_column)):
        start = concentration_column
    reading_columns = [column for column in range(start, end) if is_reading_header(headers[column])]
    if not reading_columns or any(map(_is_sample_header, headers[start:end])):
        return None
    row_end = header_index + 1
    while row_end < len(rows) and _is_standard_row(rows[row_end], concentration_column, reading_columns[0]):
        row_end += 1
    points = np.array(
        [
            [parse_loose_number(row[concentration_column]), parse_loose_number(row[reading_columns[0]])]
            for row in rows[header_index + 1 : row_end]
        ]
    ).reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < MIN_STANDARD_COUNT or not np.ptp(points, axis=0).all():
        return None
    if np.corrcoef(points.T)[0, 1] < MIN_STANDARD_CORRELATION:
        return None
    return _Region(rows=range(header_index, row_end), columns=range(start, end))


def _find_horizontal_region(rows: list[list[Cell]], row_index: int, header_column: int) -> _Region | None:
    """Return the table in `rows` whose concentrations are right of the given cell, if it is one of standards."""
    columns = slice(header_column, MAX_SEARCH_COLUMN_COUNT)
    if row_index and count_cells(rows[row_index - 1][columns]).numeric >= MIN_STANDARD_COUNT:
        return None  # The row above has the times of samples.
    block = list(takewhile(lambda row: is_filled(row[header_column]), rows[row_index : row_index + MAX_SERIES_COUNT]))
    block[1:] = takewhile(lambda row: is_reading_header(normalize_cell(row[header_column])), block[1:])
    region = _find_standards_region([list(cells) for cells in zip(*(row[columns] for row in block), strict=True)], 0, 0)
    if region is None:
        return None
    return _Region(
        rows=range(row_index, row_index + len(block)), columns=range(header_column, header_column + len(region.rows))
    )


def _transpose_grid(grid: Grid) -> Grid:
    return replace(grid, rows=[list(cells) for cells in zip(*grid.rows, strict=True)])


def _has_adjoining_samples(data_rows: list[list[Cell]], headers: list[str], columns: range) -> bool:
    """Return whether `columns` are curves with another number of `data_rows` than the column to their right."""
    if len(columns) < 2 or classify_header(headers[columns[0]]) is not ColumnKind.TIME:
        return False
    rows = data_rows[:MAX_SEARCH_ROW_COUNT]
    time_count = count_cells([row[columns[0]] for row in rows]).numeric
    if time_count == count_cells([row[columns.stop] for row in rows]).numeric:
        return False
    return all(
        classify_assay_header(headers[column]) is None
        and _can_hold_readings(headers[column])
        and len({row[column] for row in rows if is_filled(row[column])}) > time_count / 2
        for column in columns[1:]
    )


def _is_standard_row(row: list[Cell], concentration_column: int, reading_column: int) -> bool:
    """Return whether `row` has a concentration, or is the blank and has a reading."""
    if normalize_cell(row[concentration_column]).casefold() == "blank":
        return is_filled(row[reading_column])
    return count_cells([row[concentration_column]]).numeric > 0


def _is_sample_header(header: str) -> bool:
    """Return whether `header` names a column that only a table of samples has."""
    if classify_header(header) in (ColumnKind.TIME, ColumnKind.RELEASE, ColumnKind.FORMULATION):
        return True
    if classify_assay_header(header) in (AssayRole.TOTAL, AssayRole.FREE, AssayRole.ENTRAPPED):
        return True
    time_label = parse_time_label(header)
    return time_label is not None and time_label.unit is not None


def _has_samples(grid: Grid) -> bool:
    """Return whether `grid` has a header row of samples with a column that can hold their readings."""
    for row in grid.rows[:MAX_SEARCH_ROW_COUNT]:
        headers = [text for text in format_cells(row[:MAX_SEARCH_COLUMN_COUNT]) if text]
        if any(map(_is_sample_header, headers)) and any(map(_can_hold_readings, headers)):
            return True
    rows = list_filled_rows(grid)
    return bool(rows) and any(axis.is_horizontal for axis in find_time_axes(rows))


def _can_hold_readings(header: str) -> bool:
    if classify_header(header) in (ColumnKind.TIME, ColumnKind.REPLICATE, ColumnKind.CONDITION, *NAME_KINDS):
        return bool(re.search(r"\d", header))  # "Vessel 1", but not "Vessel".
    return classify_assay_header(header) in (None, AssayRole.READING, AssayRole.CONCENTRATION, AssayRole.FREE)


def _crop_grid(grid: Grid, region: _Region) -> Grid:
    rows = [grid.rows[index][region.columns.start : region.columns.stop] for index in region.rows]
    origin = (grid.origin[0] + region.rows.start, grid.origin[1] + region.columns.start)
    return replace(grid, rows=rows, origin=origin, notes=())


def _remove_standards(grid: Grid, region: _Region) -> Grid:
    """Return `grid` with empty cells in place of the standards in `region`, their caption and their fitted line."""
    columns = slice(region.columns.start, region.columns.stop)
    row_indices = list(region.rows)
    for index in range(max(region.rows.start - MAX_ANNOTATION_DISTANCE, 0), region.rows.start):
        if _CAPTION_PATTERN.search(" ".join(format_cells(grid.rows[index][columns]))):
            row_indices.append(index)
    last_index = region.rows[-1]
    for index in range(region.rows.stop, len(grid.rows)):
        text = " ".join(format_cells(grid.rows[index][columns])).strip()
        if index - last_index > MAX_ANNOTATION_DISTANCE:
            break
        if _FITTED_LINE_PATTERN.match(text) or is_statistic(text):
            row_indices.append(index)
            last_index = index
    rows = list(grid.rows)
    for index in row_indices:
        rows[index] = [*rows[index][: columns.start], *[""] * len(region.columns), *rows[index][columns.stop :]]
    first_cell = f"{format_column_letters(grid.origin[1] + columns.start)}{grid.origin[0] + region.rows.start + 1}"
    note = MinorNote(f"The table at cell {first_cell} holds calibration standards, not samples.")
    return replace(grid, rows=rows, notes=(*grid.notes, note))
