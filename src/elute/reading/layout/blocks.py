"""Conversion of a sheet or DataFrame into tables of uninterpreted cells, without titles, notes and statistics."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.io.grid import Grid
from elute.reading.io.limits import check_table_size
from elute.reading.layout.captions import split_into_blocks
from elute.reading.layout.curve_columns import MIN_REPLICATE_COUNT, STATISTIC_ABSOLUTE_TOLERANCE
from elute.reading.layout.format_units import move_format_units_to_headers
from elute.reading.layout.header_levels import flatten_headers
from elute.reading.layout.header_rows import (
    HeaderRows,
    SheetRow,
    count_cells,
    find_header_at_line,
    format_cells,
    format_row,
    is_filled,
    is_key_value_row,
    list_filled_rows,
)
from elute.reading.layout.raw_table import (
    RawTable,
    SourceSheet,
    deduplicate_headers,
    encode_addresses,
    format_column_letters,
)
from elute.reading.layout.row_filters import find_non_data_lines, merge_spread_rows, remove_statistic_rows
from elute.reading.layout.side_notes import list_removed_lines, remove_side_notes
from elute.reading.layout.standards import separate_standards
from elute.reading.layout.surroundings import find_header_below_settings, find_trailing_lines
from elute.reading.layout.time_axes import find_time_axes
from elute.reading.layout.unit_statements import share_unit_statements
from elute.reading.parsing.cells import normalize_cell, parse_loose_number
from elute.reading.parsing.labels import infer_quantity_header, is_mean, is_statistic
from elute.reading.parsing.value_units import is_unit_statement

# Each block is reshaped separately, so this bounds the time that one sheet can take.
MAX_BLOCK_COUNT = 1_000
# Keeps a note to about one line.
MAX_LISTED_LINE_NUMBERS = 6

# The name of a setting, as in "Dilution factor: 10". In a title it would be taken for the quantity of the readings.
_DILUTION_SETTING_PATTERN = re.compile(r"(?i)\b(?:dilution|diln?|df)\b(?=.*\d)|(?<=fold |..\dx )dilution")
_BRACKETED_TEXT_PATTERN = re.compile(r" ?[(\[][^()\[\]]*[)\]]")
# The name that pandas gives to an empty cell of a two-row header.
_UNNAMED_LEVEL_PATTERN = re.compile(r"^Unnamed: \d+_level_\d+$")


def build_dataframe_table(frame: pd.DataFrame, name: str) -> RawTable:
    """Convert `frame` to a table that messages call `name`, without its index and its rows of statistics."""
    return remove_statistic_rows(convert_dataframe_columns(frame, name))


def convert_dataframe_columns(frame: pd.DataFrame, name: str) -> RawTable:
    """Convert the columns of `frame` to a table that messages call `name`. The levels of their labels are joined."""
    check_table_size(name, *frame.shape)
    if frame.empty:
        raise DataError(f"{name} has no rows.", location=name)
    column_levels = [_format_column_levels(label) for label in frame.columns]
    headers = deduplicate_headers([" ".join(filter(None, levels)) for levels in column_levels], name)
    return RawTable(
        name=name,
        frame=frame.set_axis(headers, axis=1),
        addresses={header: encode_addresses(np.arange(len(frame)), column) for column, header in enumerate(headers)},
        source_sheets=(SourceSheet(label=name, header_by_column=dict(enumerate(headers)), row_labels=frame.index),),
        header_parts={
            header: (" ".join(levels[:-1]), levels[-1]) for header, levels in zip(headers, column_levels, strict=True)
        },
    )


def extract_sheet_tables(grid: Grid, header_line: int | None = None) -> list[tuple[str, RawTable]]:
    """Return a (caption, table) pair for each table in `grid`. The caption of a single table is empty.

    `header_line` is the one-based line of the header, if the user gave it.
    """
    sample_grid, standard_grids = separate_standards(grid)
    standards = tuple(table for standard_grid in standard_grids for _, table in _split_grid(standard_grid))
    cleared_grid = remove_side_notes(sample_grid)
    side_notes = list_removed_lines(sample_grid, cleared_grid)
    blocks = []
    for caption, table in _split_grid(cleared_grid, header_line, side_notes):
        (sheet,) = _add_annotations(table, side_notes).source_sheets
        blocks.append((caption, replace(table, source_sheets=(replace(sheet, standards=standards),))))
    return blocks


def _split_grid(
    grid: Grid, header_line: int | None = None, side_notes: Sequence[str] = ()
) -> list[tuple[str, RawTable]]:
    """Return a (caption, table) pair for each of the vertically stacked tables in `grid`.

    `side_notes` are the lines of text that were beside the tables.
    """
    rows = list_filled_rows(grid)
    if len(rows) < 2:
        raise DataError(
            f"{grid.label} holds no table. It needs a row of headers with rows of data below.", location=grid.label
        )
    if header_line is None:
        rows = flatten_headers(rows, find_time_axes(rows))
    axes = find_time_axes(rows)
    trailing_lines = find_trailing_lines(rows, axes[-1]) if axes else set()
    footnotes = [format_row(row) for row in rows if row.line_number in trailing_lines]
    rows = [row for row in rows if row.line_number not in trailing_lines]
    if header_line is None:
        header_rows = find_header_below_settings(rows, axes, grid.label)
    else:
        header_rows = find_header_at_line(rows, header_line, grid.label)
    blocks = split_into_blocks(rows, header_rows, grid.label)
    if len(blocks) > MAX_BLOCK_COUNT:
        raise EluteError(f"{grid.label} has over {MAX_BLOCK_COUNT:,} tables, which is the limit. Join them into one.")
    tables = [_build_table(grid, block.rows) for block in blocks] or [_build_table(grid, rows, header_rows)]
    tables = share_unit_statements(tables, [*footnotes, *side_notes, *filter(is_unit_statement, header_rows.lower)])
    if trailing_lines:
        tables[-1] = _add_annotations(tables[-1], footnotes).with_notes(_describe_skipped_lines(trailing_lines))
    return _remove_statistic_tables(list(zip([block.caption for block in blocks] or [""], tables, strict=True)))


def _remove_statistic_tables(captioned_tables: list[tuple[str, RawTable]]) -> list[tuple[str, RawTable]]:
    """Remove those of `captioned_tables` whose caption names a spread, such as "Standard deviation"."""
    captions = [caption for caption, _ in captioned_tables]
    # Among the names of products, "SD" is a solid dispersion.
    has_products = not any(is_mean(caption) or infer_quantity_header(caption) for caption in captions)
    skipped_captions = [
        caption
        for caption in captions
        if is_statistic(caption) and not is_mean(caption) and not (has_products and caption in ("SD", "CV"))
    ]
    if len(skipped_captions) in (0, len(captions)):
        return captioned_tables
    note = f"Skipped the tables {format_names(skipped_captions)}, which hold statistics."
    return [(caption, table.with_notes(note)) for caption, table in captioned_tables if caption not in skipped_captions]


def _add_annotations(table: RawTable, lines: list[str]) -> RawTable:
    (sheet,) = table.source_sheets
    return replace(table, source_sheets=(replace(sheet, annotations=(*sheet.annotations, *lines)),))


def _format_column_levels(label: Hashable) -> list[str]:
    """Return the text of each level of the column `label`. A plain label gets an empty upper level."""
    if isinstance(label, tuple):
        return [_UNNAMED_LEVEL_PATTERN.sub("", text) for text in format_cells(list(label))]
    return ["", normalize_cell(label)]


def _build_table(grid: Grid, rows: list[SheetRow], header_rows: HeaderRows | None = None) -> RawTable:
    """Build a table from `rows` of `grid`. The header is detected unless `header_rows` is given."""
    if header_rows is None and len(rows) > 1:
        header_rows = find_header_below_settings(rows, find_time_axes(rows), grid.label)
    if header_rows is None or header_rows.end == len(rows):
        raise DataError(
            f"{grid.label} has headers but no rows of data below line {rows[-1].line_number}.",
            location=f"{grid.label}, line {rows[-1].line_number}",
        )
    data_rows, notes = _select_data_rows(grid, rows, header_rows)
    _validate_row_lengths(grid, header_rows.headers, data_rows)

    values = np.array([row.cells for row in data_rows], object)
    line_numbers = np.array([row.line_number for row in data_rows])
    column_offset = grid.origin[1]
    columns = [
        column for column, header in enumerate(header_rows.headers) if header or any(map(is_filled, values[:, column]))
    ]
    headers = deduplicate_headers(
        [
            header_rows.headers[column] or f"Column {format_column_letters(column_offset + column)}"
            for column in columns
        ],
        grid.label,
    )
    column_by_header = dict(zip(headers, columns, strict=True))
    data_lines = set(line_numbers.tolist())
    skipped_rows = [row for row in rows[header_rows.end :] if row.line_number not in data_lines]
    page = SourceSheet(
        label=grid.label,
        annotations=tuple(map(format_row, [*rows[: header_rows.start], *skipped_rows])),
        header_by_column={column_offset + column: header for header, column in column_by_header.items()},
    )
    table = RawTable(
        name=grid.name,
        frame=pd.DataFrame(values[:, columns], columns=headers, dtype=object),
        addresses={
            header: encode_addresses(line_numbers, column_offset + column)
            for header, column in column_by_header.items()
        },
        source_sheets=(page,),
        separator=grid.separator,
        notes=(*grid.notes, *notes),
        title="\n".join(map(_format_title_line, rows[: header_rows.start])),
        header_parts={
            header: (header_rows.upper[column], header_rows.lower[column])
            for header, column in column_by_header.items()
        },
    )
    return move_format_units_to_headers(remove_statistic_rows(table))


def _select_data_rows(grid: Grid, rows: list[SheetRow], header_rows: HeaderRows) -> tuple[list[SheetRow], list[str]]:
    """Return the data among `rows`, and notes on the rows that were joined or skipped."""
    data_rows = merge_spread_rows(rows[header_rows.end :])
    notes: list[str] = []
    if header_rows.row_count == 2:
        notes.append(MinorNote("Joined two header rows."))
    skipped_lines = find_non_data_lines(header_rows.headers, data_rows)
    if skipped_lines:
        notes.append(_describe_skipped_lines(skipped_lines))
        data_rows = [row for row in data_rows if row.line_number not in skipped_lines]
    if not data_rows:
        raise DataError(f"{grid.label} has headers but no rows of data.", location=grid.label)
    return data_rows, notes


def _validate_row_lengths(grid: Grid, headers: list[str], data_rows: list[SheetRow]) -> None:
    """Raise `DataError` if a text file has a number beyond its last header, as an unquoted separator causes."""
    header_end = max(column for column, header in enumerate(headers) if header) + 1
    has_unnamed_replicates = classify_header(headers[0]) is ColumnKind.TIME and "" in headers[:header_end]
    if grid.separator is None or header_end == len(headers) or has_unnamed_replicates:
        return
    long_row = next((row for row in data_rows if count_cells(row.cells[header_end:]).numeric), None)
    if long_row is not None and not all(_is_followed_by_mean(row, header_end) for row in data_rows):
        location = f"{grid.name}, line {long_row.line_number}"
        raise DataError(
            f"{location}, has more cells than there are headers. Name the last column, "
            f"or put quotes around cells that contain '{grid.separator}'.",
            location=location,
        )


def _is_followed_by_mean(row: SheetRow, header_end: int) -> bool:
    """Return whether the cell of `row` at `header_end` is the mean of the readings between its time and that cell."""
    *readings, mean = map(parse_loose_number, row.cells[1 : header_end + 1])
    return (
        len(readings) >= MIN_REPLICATE_COUNT
        and abs(sum(readings) / len(readings) - mean) <= STATISTIC_ABSOLUTE_TOLERANCE
    )


def _describe_skipped_lines(line_numbers: set[int]) -> str:
    return MinorNote(f"Skipped notes, summaries or repeated headers on {_format_line_numbers(sorted(line_numbers))}.")


def _format_title_line(row: SheetRow) -> str:
    """Return the text of `row`, without the words of a setting that would be taken for the unit of the readings."""
    text = _DILUTION_SETTING_PATTERN.sub("", format_row(row))
    is_setting = is_key_value_row(row.cells) and count_cells(row.cells).numeric
    return _BRACKETED_TEXT_PATTERN.sub("", text) if is_setting else text


def _format_line_numbers(line_numbers: list[int]) -> str:
    """Return text such as "line 4" or "lines 1, 2, 3, 4, 5, 6 and 2 more"."""
    noun = "lines" if len(line_numbers) > 1 else "line"
    text = f"{noun} {', '.join(map(str, line_numbers[:MAX_LISTED_LINE_NUMBERS]))}"
    omitted_count = len(line_numbers) - MAX_LISTED_LINE_NUMBERS
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text
