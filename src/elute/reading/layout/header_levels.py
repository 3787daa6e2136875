"""Reduction of the header of a table of curves to at most two rows: headings, and the names below them."""

import re

from elute.reading.layout.header_rows import (
    SheetRow,
    build_header_rows,
    count_cells,
    format_cells,
    is_key_value_row,
)
from elute.reading.layout.time_axes import TimeAxis, is_time_header_cell
from elute.reading.parsing.cells import is_measurement
from elute.reading.parsing.labels import is_time_unit
from elute.reading.parsing.value_units import is_value_unit

# Heuristic: headings nest no deeper than, for example, medium and product above the row of vessels.
MAX_HEADING_ROW_COUNT = 2
# The row of units follows the row that has the time header, or the subheadings below that.
MAX_UNIT_ROW_DISTANCE = 2


def flatten_headers(rows: list[SheetRow], axes: list[TimeAxis]) -> list[SheetRow]:
    """Return the non-empty `rows`, with the units and all but one row of headings of each of `axes` merged."""
    rows = list(rows)
    # From the bottom, so that the removal of a row leaves the remaining indices valid.
    for axis in reversed(axes):
        _merge_unit_row(rows, axis)
        if not axis.is_horizontal:
            _merge_heading_rows(rows, axis)
    return rows


def _merge_unit_row(rows: list[SheetRow], axis: TimeAxis) -> None:
    """Append each cell of the row of units below `axis`, if `rows` has one, to the header above it."""
    for index in range(axis.row_index + 1, min(axis.row_index + 1 + MAX_UNIT_ROW_DISTANCE, len(rows) - 1)):
        units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", text) for text in format_cells(rows[index].cells)]
        if not all(is_time_unit(unit) or is_value_unit(unit) for unit in units if unit):
            if count_cells([rows[index].cells[column] for column in axis.columns]).numeric:
                return
            continue
        header_rows = [row._replace(cells=list(row.cells)) for row in rows[axis.row_index : index]]
        for column, unit in enumerate(units):
            cells = next((row.cells for row in reversed(header_rows) if row.cells[column] != ""), header_rows[-1].cells)
            (text,) = format_cells([cells[column]])
            if unit and f"({unit})" not in text:
                cells[column] = f"{text} ({unit})".strip()
        # The header stays adjacent to its data, and to its headings.
        rows[axis.row_index : index + 1] = header_rows
        return


def _merge_heading_rows(rows: list[SheetRow], axis: TimeAxis) -> None:
    """Replace a header of three or more of `rows` at `axis` by two rows."""
    end = build_header_rows(rows, axis.row_index, can_extend_upward=False).end
    start = axis.row_index
    while axis.row_index - start < MAX_HEADING_ROW_COUNT and _is_heading_row(rows, start - 1):
        start -= 1
    if end - start <= 2:
        return
    levels = [format_cells(row.cells) for row in rows[start:end]]
    upper_cells = []
    lower_cells = []
    headings = [""] * (len(levels) - 1)
    for texts in zip(*levels, strict=True):
        *stated_headings, name = texts
        if not any(texts):
            # The caption of one of several tables side by side spans the empty columns within that table.
            headings = [headings[0] if len(axis.columns) > 1 else "", *[""] * (len(headings) - 1)]
        for level, text in enumerate(stated_headings):
            if text:
                headings[level:] = [text, *[""] * (len(headings) - level - 1)]
        parts = [text for text in (*headings, name) if text] if any(texts) else []
        if parts and is_time_header_cell(parts[-1]) and not name:
            headings[headings.index(parts[-1])] = ""
        lower_cells.append(parts[-1] if parts else "")
        upper_cells.append(" ".join(parts[:-1]))
    first_line = rows[start].line_number
    rows[start:end] = [SheetRow(first_line, upper_cells), SheetRow(first_line + 1, lower_cells)]


def _is_heading_row(rows: list[SheetRow], index: int) -> bool:
    """Return whether `rows[index]` has headings for the columns of the row below it."""
    if index < 0 or rows[index].line_number != rows[index + 1].line_number - 1 or is_key_value_row(rows[index].cells):
        return False
    texts = format_cells(rows[index].cells)
    if next(filter(None, texts), "").endswith(":"):
        return False  # Settings side by side.
    if sum(map(is_measurement, texts)) > sum(map(bool, texts)) / 2:
        return False
    # A single text is a title or a caption.
    return sum(map(bool, texts)) > 1
