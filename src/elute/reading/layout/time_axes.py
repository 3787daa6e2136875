"""Search of a sheet for its columns and rows of sampling times, which locate its tables of curves."""

import math
import re
from dataclasses import dataclass

from elute.core.durations import split_duration
from elute.core.units import SECONDS_PER_UNIT
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.io.grid import Cell
from elute.reading.layout.header_rows import HEADER_SEARCH_ROW_COUNT, SheetRow, count_cells, format_cells, is_filled
from elute.reading.parsing.cells import is_measurement, normalize_cell
from elute.reading.parsing.labels import is_time_unit, parse_time_label

# Heuristic: fewer numbers under or beside "Time" can be settings.
MIN_TIME_COUNT = 3
# Heuristic: subheadings, units, tablet weights and a section's name take at most this many rows above the first time.
MAX_ROWS_BEFORE_TIMES = 4
# Heuristic: a sheet that was laid out by hand has at most this many cells. In a larger one only the top is searched.
MAX_SEARCH_CELL_COUNT = 100_000
# Heuristic: the first time header of a row is within this many columns. The limit keeps tables of spectra fast.
MAX_FIRST_TIME_COLUMN = 200
# Heuristic: a longer row of numbers is the axis of a spectrum.
MAX_HORIZONTAL_TIME_COUNT = 100

_UNSIGNED_NUMBER_PATTERN = re.compile(r"\d+(?:\.\d+)?")
_LABEL_KINDS = (*NAME_KINDS, ColumnKind.REPLICATE, ColumnKind.CONDITION, ColumnKind.TIME)


@dataclass(frozen=True, kw_only=True)
class TimeAxis:
    """The position of the sampling times of a table, or of several tables side by side.

    Attributes
    ----------
    row_index
        Index, among the non-empty rows, of the row that has the time headers or, if `is_horizontal`, the times.
    columns
        The columns of those cells.
    is_horizontal
        Whether the times run along the row.
    """

    row_index: int
    columns: list[int]
    is_horizontal: bool


def find_time_axes(rows: list[SheetRow]) -> list[TimeAxis]:
    """Return the time axis of each table of curves among the non-empty `rows`, from top to bottom."""
    is_small = len(rows) * len(rows[0].cells) <= MAX_SEARCH_CELL_COUNT
    row_count = len(rows) - 1 if is_small else min(len(rows) - 1, HEADER_SEARCH_ROW_COUNT)
    leading_cells = set().union(*(row.cells[:MAX_FIRST_TIME_COLUMN] for row in rows[:row_count]))
    time_headers = set(filter(is_time_header_cell, leading_cells))
    axes: list[TimeAxis] = []
    for index in range(row_count):
        if not axes and index >= HEADER_SEARCH_ROW_COUNT:
            break
        axis = None if time_headers.isdisjoint(rows[index].cells) else _find_vertical_axis(rows, index)
        if axis is None and (not axes or axes[0].is_horizontal):
            axis = _find_horizontal_axis(rows, index)
        if axis is None:
            continue
        # A time header in both header rows is one axis.
        if not axes or axes[-1].row_index < index - 1:
            axes.append(axis)
    return axes


def is_time_cell(cell: Cell) -> bool:
    """Return whether `cell` is a number, a clock time or a duration."""
    text = normalize_cell(cell)
    if text[:1].isdigit():
        return True
    label = parse_time_label(text)
    return label is not None and (label.unit is not None or not label.prefix)


def is_time_header_cell(cell: Cell) -> bool:
    """Return whether `cell` is the header of sampling times."""
    return isinstance(cell, str) and cell.lstrip()[:1].isalpha() and classify_header(cell) is ColumnKind.TIME


def parse_time_key(cell: Cell) -> float | None:
    """Return a number by which the time in `cell` sorts among the others of its column, or None for any other cell."""
    text = normalize_cell(cell)
    if _UNSIGNED_NUMBER_PATTERN.fullmatch(text):
        return float(text)  # The common case is much faster without the parser of labels.
    label = parse_time_label(text)
    return None if label is None else label.value * SECONDS_PER_UNIT.get(label.unit or "", 1)


def count_increasing_times(cells: list[Cell]) -> int:
    """Return the length of the leading run of `cells` that are times in increasing order."""
    previous_key = -math.inf
    for count, key in enumerate(map(parse_time_key, cells)):
        if key is None or key <= previous_key:
            return count
        previous_key = key
    return len(cells)


def _find_vertical_axis(rows: list[SheetRow], index: int) -> TimeAxis | None:
    """Return the axis whose time headers are in `rows[index]`, or None."""
    next_rows = rows[index + 1 : index + 1 + MAX_ROWS_BEFORE_TIMES + MIN_TIME_COUNT]
    cells = rows[index].cells
    columns = [
        column
        for column, cell in enumerate(cells)
        if is_time_header_cell(cell)
        # In a column of units, "days" is no header.
        and not (index and is_time_unit(cell) and count_cells(cells).numeric > 1 and rows[index - 1].cells[column])
        and not _is_heading_of_times(rows, index, column)
        # A title such as "Time in min" is above another header.
        and not (count_cells(cells).filled == 1 and _has_header_below(next_rows, column))
        and _has_times_below(next_rows, column)
    ]
    return TimeAxis(row_index=index, columns=columns, is_horizontal=False) if columns else None


def _has_header_below(rows: list[SheetRow], column: int) -> bool:
    """Return whether `rows` start with a cell in `column`, or with a time header in any column."""
    header_cells = (cell for row in rows[:MAX_ROWS_BEFORE_TIMES] for cell in row.cells if not is_time_unit(str(cell)))
    return is_filled(rows[0].cells[column]) or any(map(is_time_header_cell, header_cells))


def _has_times_below(rows: list[SheetRow], column: int) -> bool:
    """Return whether `column` of `rows` has enough times, with no other time header above them."""
    time_count = 0
    for row in rows:
        cell = row.cells[column]
        if is_time_header_cell(cell) and not is_time_unit(cell) and not time_count:
            return False
        time_count += is_time_cell(cell)
    return time_count >= MIN_TIME_COUNT


def _is_heading_of_times(rows: list[SheetRow], index: int, column: int) -> bool:
    """Return whether the time header in `column` of `rows[index]` spans a row of times below it."""
    texts = format_cells(rows[index].cells[column : column + MIN_TIME_COUNT])
    is_spanning = all(text in ("", texts[0]) for text in texts)
    times = rows[index + 1].cells[column : column + MIN_TIME_COUNT]
    return is_spanning and column > 0 and count_increasing_times(times) == MIN_TIME_COUNT


def _find_horizontal_axis(rows: list[SheetRow], index: int) -> TimeAxis | None:
    """Return the axis whose times are in `rows[index]`, or None."""
    cells = rows[index].cells
    start = next((column for column, cell in enumerate(cells) if is_time_cell(cell)), 0)
    time_count = count_increasing_times(cells[start : start + MAX_HORIZONTAL_TIME_COUNT + 1]) if start else 0
    if not MIN_TIME_COUNT <= time_count <= MAX_HORIZONTAL_TIME_COUNT:
        return None
    last_text = normalize_cell(cells[start + time_count - 1])
    label = normalize_cell(cells[start - 1])
    # A row of readings can increase too, and have a name such as "Tablet", but a header does not follow other numbers.
    is_below_numbers = index > 0 and is_measurement(normalize_cell(rows[index - 1].cells[start + time_count - 1]))
    is_stated = (
        split_duration(last_text) is not None
        or ":" in last_text
        or (index > 0 and is_time_header_cell(rows[index - 1].cells[start]))
        or is_time_unit(normalize_cell(rows[index + 1].cells[start]))
        or (
            classify_header(label) in _LABEL_KINDS
            and not (
                index > 0 and normalize_cell(rows[index - 1].cells[start + time_count - 1]) and not is_below_numbers
            )
            and not (is_below_numbers and rows[index - 1].cells[start - 1] == cells[start - 1])
        )
    )
    return (
        TimeAxis(row_index=index, columns=list(range(start, start + time_count)), is_horizontal=True)
        if is_stated
        else None
    )
