"""Removal of lists of settings that are written beside a table."""

from dataclasses import replace
from itertools import groupby

from elute.core.notes import MinorNote
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.io.grid import Grid
from elute.reading.layout.header_rows import (
    HEADER_SEARCH_ROW_COUNT,
    count_cells,
    format_cells,
    has_digit,
    list_filled_rows,
)
from elute.reading.layout.raw_table import format_column_letters
from elute.reading.layout.time_axes import MIN_TIME_COUNT, find_time_axes
from elute.reading.parsing.cells import ANNOTATED_VALUE_PATTERN, NO_READING_PATTERN, is_measurement, is_missing

# A setting has a name, a value and a unit.
MAX_NOTE_COLUMN_COUNT = 3
# Heuristic: a list fills at least this fraction of the rows that it spans. Sparser text annotates single rows.
MIN_NOTE_ROW_DENSITY = 0.8
# Heuristic: a region belongs to the table unless their filled rows differ in over this fraction of the table's rows.
MAX_TABLE_ROW_MISMATCH = 0.2


def list_removed_lines(grid: Grid, cleared_grid: Grid) -> list[str]:
    """Return, for each row, the text that `grid` has and `cleared_grid`, from `remove_side_notes`, lacks."""
    if cleared_grid is grid:
        return []
    return [
        " ".join(format_cells([cell for cell, kept_cell in zip(row, cleared_row, strict=True) if cell != kept_cell]))
        for row, cleared_row in zip(grid.rows[:HEADER_SEARCH_ROW_COUNT], cleared_grid.rows, strict=False)
    ]


def remove_side_notes(grid: Grid) -> Grid:
    """Return `grid` with empty cells in place of notes that an empty column separates from a table of times."""
    filled_rows = list_filled_rows(replace(grid, rows=grid.rows[:HEADER_SEARCH_ROW_COUNT], origin=(0, 0)))
    axes = find_time_axes(filled_rows) if filled_rows else []
    if not axes:
        return grid
    axis = axes[0]
    header_index = filled_rows[axis.row_index].line_number - 1
    rows = [format_cells(row) for row in grid.rows[:HEADER_SEARCH_ROW_COUNT]]
    # Settings above the table and calculations below it can span the empty column, so they are not searched.
    table_end = next(
        (
            index
            for index in range(header_index + (2 if axis.is_horizontal else MIN_TIME_COUNT), len(rows))
            if not any(rows[index][column] for column in axis.columns)
        ),
        len(rows),
    )
    # A signature directly below the table is no part of it either.
    while table_end > header_index + 1 and not has_digit(rows[table_end - 1][column] for column in axis.columns):
        table_end -= 1
    for region in _find_column_regions(rows, range(header_index, table_end)):
        if set(region).isdisjoint(axis.columns):
            row_indices = _list_region_rows(rows, region, range(header_index, table_end))
            if _is_note_region(rows, region, row_indices, range(header_index, table_end)):
                grid = _clear_region(grid, region, row_indices)
    return grid


def _find_column_regions(rows: list[list[str]], table_rows: range) -> list[range]:
    """Return each run of columns that are not empty in `table_rows` of `rows` and the row above them."""
    is_used = [any(column) for column in zip(*rows[table_rows.start : table_rows.stop], strict=True)]
    runs = [list(columns) for is_run_used, columns in groupby(range(len(is_used)), is_used.__getitem__) if is_run_used]
    regions = [range(columns[0], columns[-1] + 1) for columns in runs]
    # The last list may have its values and units only in other rows.
    if len(regions) > 1 and len(regions[-1]) < MAX_NOTE_COLUMN_COUNT:
        regions[-1] = range(regions[-1].start, min(regions[-1].start + MAX_NOTE_COLUMN_COUNT, len(is_used)))
    # A short list can end beside the headings, above the row of times.
    heading_row = rows[table_rows.start - 1] if table_rows.start else []
    start = next((column for column in range(regions[-1].stop + 1, len(heading_row)) if heading_row[column]), None)
    if start is not None:
        regions.append(range(start, min(start + MAX_NOTE_COLUMN_COUNT, len(is_used))))
    return regions


def _list_region_rows(rows: list[list[str]], region: range, table_rows: range) -> list[int]:
    """Return the indices of the `rows` that fill `region` within `table_rows`, or continue it above or below."""

    def is_set_apart(index: int) -> bool:
        row = rows[index] if 0 <= index < len(rows) else []
        return any(row[region.start : region.stop]) and not (region.start and row[region.start - 1])

    start, stop = table_rows.start, table_rows.stop
    while is_set_apart(start - 1):
        start -= 1
    while is_set_apart(stop):
        stop += 1
    return list(filter(is_set_apart, range(start, stop)))


def _is_note_region(rows: list[list[str]], region: range, row_indices: list[int], table_rows: range) -> bool:
    """Return whether `row_indices` of the columns `region` are a compact list of text that is not part of the table."""
    if len(region) > MAX_NOTE_COLUMN_COUNT or not row_indices:
        return False
    is_compact = len(row_indices) >= MIN_NOTE_ROW_DENSITY * (row_indices[-1] - row_indices[0] + 1)
    names = [rows[index][region.start] for index in row_indices]
    if not is_compact or count_cells(names).numeric > len(names) / 2:
        return False
    if row_indices[0] == table_rows.start and _is_table_column(rows, region, row_indices):
        return False
    mismatch_count = len({index for index in row_indices if index >= table_rows.start} ^ set(table_rows))
    if mismatch_count > MAX_TABLE_ROW_MISMATCH * len(table_rows):
        return True
    # Each row of an aligned list names another setting, whereas a label of a curve repeats.
    has_values = all(any(rows[index][region.start + 1 : region.stop]) for index in row_indices)
    return has_values and len(set(names)) == len(names) and region.start > 0 and not _has_table_on_right(rows, region)


def _is_table_column(rows: list[list[str]], region: range, row_indices: list[int]) -> bool:
    """Return whether the first column of `region` has a header, and then readings or the values that it announces."""
    header, *texts = (rows[index][region.start] for index in row_indices)
    reading_count = sum(
        bool(
            is_measurement(text)
            or ANNOTATED_VALUE_PATTERN.fullmatch(text)
            or NO_READING_PATTERN.fullmatch(text)
            or is_missing(text)
        )
        for text in texts
    )
    if reading_count > len(texts) / 2:
        return True
    has_values = any(any(rows[index][region.start + 1 : region.stop]) for index in row_indices)
    return (
        bool(texts)
        and not has_values
        and classify_header(header) in (*NAME_KINDS, ColumnKind.CONDITION, ColumnKind.REPLICATE)
    )


def _has_table_on_right(rows: list[list[str]], region: range) -> bool:
    return any(any(row[region.stop :]) for row in rows)


def _clear_region(grid: Grid, region: range, row_indices: list[int]) -> Grid:
    rows = list(grid.rows)
    for index in row_indices:
        rows[index] = [*rows[index][: region.start], *[""] * len(region), *rows[index][region.stop :]]
    note = f"Skipped the notes beside the table, from column {format_column_letters(grid.origin[1] + region.start)}."
    return replace(grid, rows=rows, notes=(*grid.notes, MinorNote(note)))
