"""Classification of the cells of a sheet that are neither the data nor the headers of a table that was read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from elute.core.typing import IntArray
from elute.inspection.sheet_account import SkippedCells
from elute.reading.io.grid import Grid
from elute.reading.layout.header_rows import is_filled
from elute.reading.layout.raw_table import format_column_letters
from elute.reading.parsing.cells import normalize_cell
from elute.reading.source.selection import CellRange

# Enough to recognize a title or a note, in one cell of a table.
MAX_TEXT_LENGTH = 48
# A header has at most an upper and a lower row.
MAX_HEADER_ROW_COUNT = 2

_OUTSIDE_RANGE = "outside the selected range"
_CALIBRATION = "calibration standards"
_OTHER_QUANTITY = "the same samples as another quantity"
_NO_READING = "no reading at a sampling time"
_BESIDE_TABLE = "notes beside the table"
_TITLE = "title or settings"
_NOTE = "note, summary statistic or repeated header"


@dataclass(frozen=True, kw_only=True)
class BlockExtent:
    """The headers of a table by zero-based column, the one-based numbers of its rows of data, and those read."""

    header_by_column: Mapping[int, str]
    data_rows: IntArray
    used_rows: IntArray

    def format_range(self) -> str:
        """Return the range of the data that were read."""
        rows = (int(self.used_rows.min()), int(self.used_rows.max()))
        return format_range(rows, (min(self.header_by_column), max(self.header_by_column)))


class _Segment(NamedTuple):
    """The cells of one row that are skipped for one reason."""

    reason: str
    row_number: int
    columns: list[int]
    text: str


def format_range(rows: tuple[int, int], columns: tuple[int, int]) -> str:
    """Return the address of the first to the last one-based `rows` and zero-based `columns`, such as "B3:F20"."""
    corners = (f"{format_column_letters(column)}{row}" for row, column in zip(rows, columns, strict=True))
    return ":".join(dict.fromkeys(corners))


def find_skipped_cells(
    grid: Grid | None, selected_range: CellRange, blocks: Sequence[BlockExtent], standards: Sequence[BlockExtent]
) -> list[SkippedCells]:
    """Return the non-empty cells of `grid` that `blocks` did not read, joining adjacent rows with the same reason.

    Without a `grid`, the file has only the rows of `blocks`. `standards` are the sheet's calibration tables.
    """
    if grid is None or _is_plain_table(grid, blocks):
        segments = [
            _Segment(_NO_READING, int(row_number), list(block.header_by_column), "")
            for block in blocks
            for row_number in np.setdiff1d(block.data_rows, block.used_rows)
        ]
    else:
        segments = sorted(_classify_rows(grid, selected_range, blocks, standards))
    runs = []
    # Within a run of adjacent rows, the row number minus the index is constant.
    for _, run in groupby(enumerate(segments), lambda entry: (entry[1].reason, entry[1].row_number - entry[0])):
        runs.append([segment for _, segment in run])
    runs.sort(key=lambda run: (run[0].row_number, run[0].columns[0]))
    return list(map(_join_segments, runs))


def _is_plain_table(grid: Grid, blocks: Sequence[BlockExtent]) -> bool:
    """Return whether `grid` has nothing but the header and the data of one of `blocks`, so needs no scan."""
    block = blocks[0]
    row_count = len(_find_header_rows(grid, block)) + len(block.data_rows)
    return row_count == len(grid.rows) and len(block.header_by_column) == len(grid.rows[0])


def _classify_rows(
    grid: Grid, selected_range: CellRange, blocks: Sequence[BlockExtent], standards: Sequence[BlockExtent]
) -> Iterator[_Segment]:
    """Yield the skipped cells of each row of `grid`. See `find_skipped_cells`."""
    row_offset, column_offset = grid.origin
    all_columns = range(column_offset, column_offset + len(grid.rows[0]))
    # For each row, the tables that cover it, and why their cells are skipped; None if they are read.
    owners_by_row: dict[int, list[tuple[BlockExtent, str | None]]] = {}
    for block, reason in [*((block, None) for block in blocks), *((block, _CALIBRATION) for block in standards)]:
        block_reason = reason or (None if len(block.used_rows) else _OTHER_QUANTITY)
        reason_by_row = dict.fromkeys(block.data_rows.tolist(), block_reason or _NO_READING)
        header_and_used_rows = [*_find_header_rows(grid, block), *block.used_rows.tolist()]
        for row_number, row_reason in (reason_by_row | dict.fromkeys(header_and_used_rows, block_reason)).items():
            owners_by_row.setdefault(row_number, []).append((block, row_reason))
    first_data_row = min(int(block.data_rows.min()) for block in blocks)
    header_starts = {min(_find_header_rows(grid, block), default=0) for block in blocks}
    table_columns = {column for block in blocks for column in block.header_by_column}

    for row_number, cells in enumerate(grid.rows, row_offset + 1):
        owners = owners_by_row.get(row_number, [])
        if any(reason is None and len(block.header_by_column) == len(cells) for block, reason in owners):
            continue
        is_title = row_number < first_data_row or row_number + 1 in header_starts
        columns_by_reason: dict[str | None, list[int]] = {}
        for column, cell in zip(all_columns, cells, strict=True):
            if not is_filled(cell):
                continue
            reasons = [reason for block, reason in owners if column in block.header_by_column]
            if row_number - 1 not in selected_range.rows or column not in selected_range.columns:
                reasons = [_OUTSIDE_RANGE]
            elif not reasons and column not in table_columns and (owners or not is_title):
                reasons = [_BESIDE_TABLE]
            columns_by_reason.setdefault(reasons[0] if reasons else _TITLE if is_title else _NOTE, []).append(column)
        for skip_reason, columns in columns_by_reason.items():
            if skip_reason is not None:
                texts = (normalize_cell(cells[column - column_offset]) for column in columns[:MAX_TEXT_LENGTH])
                yield _Segment(skip_reason, row_number, columns, " ".join(texts))


def _find_header_rows(grid: Grid, block: BlockExtent) -> list[int]:
    """Return the numbers of the rows of `grid` above the data of `block` whose texts are all part of its headers."""
    row_offset, column_offset = grid.origin
    row_numbers: list[int] = []
    for row_number in range(int(block.data_rows.min()) - 1, row_offset, -1):
        cells = grid.rows[row_number - row_offset - 1]
        pairs = [
            (normalize_cell(cells[column - column_offset]), text) for column, text in block.header_by_column.items()
        ]
        if any(text for text, _ in pairs) and all(text.strip("()") in header for text, header in pairs):
            row_numbers.append(row_number)
        elif row_numbers:
            break
        if len(row_numbers) == MAX_HEADER_ROW_COUNT:
            break
    return row_numbers


def _join_segments(segments: list[_Segment]) -> SkippedCells:
    """Return the rectangle around `segments`, which are adjacent rows with one reason."""
    columns = (min(segment.columns[0] for segment in segments), max(segment.columns[-1] for segment in segments))
    text = "; ".join(filter(None, (segment.text for segment in segments[:MAX_TEXT_LENGTH])))
    return SkippedCells(
        cells=format_range((segments[0].row_number, segments[-1].row_number), columns),
        text=text if len(text) <= MAX_TEXT_LENGTH else f"{text[:MAX_TEXT_LENGTH]}…",
        reason=segments[0].reason,
    )
