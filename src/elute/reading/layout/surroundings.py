"""Detection of the blocks around a table of curves: settings above it, and footnotes and calculations below it."""

import re
from contextlib import suppress
from itertools import pairwise

from elute.core.exceptions import DataError
from elute.reading.layout.header_rows import (
    HeaderRows,
    SheetRow,
    build_header_rows,
    count_cells,
    find_header_rows,
    format_cells,
    format_row,
    split_cell_runs,
)
from elute.reading.layout.time_axes import (
    MIN_TIME_COUNT,
    TimeAxis,
    count_increasing_times,
    is_time_cell,
    is_time_header_cell,
)
from elute.reading.parsing.cells import is_measurement
from elute.reading.parsing.value_units import is_unit_statement

# Heuristic: adjacent cells of settings are at most two pairs of a name and a value.
MAX_SETTING_CELL_COUNT = 4
# Heuristic: footnotes and calculations take fewer rows than this. The limit keeps detection fast on long sheets.
MAX_TRAILING_ROW_COUNT = 200

# The start of "(n = 3)", "* air bubble", "Note: …", "All values are …", "NS = no sample", a signature or a limit.
FOOTNOTE_PATTERN = re.compile(
    r"(?i)\W*n ?=|[*†‡]|notes?\b|(?:all )?(?:values|data|results) (?:are|as)|(?!ph)[a-z./]{1,4} = [a-z]"
    r"|(?:analyst|operator|signature|signed|specification|acceptance|conclusion|comments?|remarks?)\b|\w+ed by\b"
)
# The name of a result that is computed from the curves. "F1" and "F2" are formulations.
_RESULT_NAME_PATTERN = re.compile(
    r"(?-i:f[12])\b|(?:similarity|difference) factor|slope|intercept|r ?\^?[2²]|mdt|auc|t ?[1-9]\d ?%", re.IGNORECASE
)


def find_header_below_settings(rows: list[SheetRow], axes: list[TimeAxis], source_label: str) -> HeaderRows:
    """Find the header among `rows`. It is at the first of the time `axes`, if only titles and settings precede that.

    `source_label` names the sheet in an error message.
    """
    if not axes:
        return find_header_rows(rows, source_label)
    axis_header = build_header_rows(rows, axes[0].row_index)
    if all(map(_is_setting_or_title, rows[: axis_header.start])):
        return axis_header
    with suppress(DataError):
        return find_header_rows(rows, source_label)
    return axis_header


def find_trailing_lines(rows: list[SheetRow], axis: TimeAxis) -> set[int]:
    """Return the line numbers of the footnotes and calculations among `rows` below the last table, which has `axis`."""
    first_index = max(axis.row_index + 2, len(rows) - MAX_TRAILING_ROW_COUNT)
    starts = [
        index for index in range(first_index, len(rows)) if rows[index].line_number > rows[index - 1].line_number + 1
    ]
    trailing_lines: set[int] = set()
    end = len(rows)
    for start, block_end in reversed(list(pairwise([*starts, len(rows)]))):
        block = rows[start:block_end]
        if _is_calculation(block, axis):
            trailing_lines |= {row.line_number for row in block}
        elif any(_is_data_row(row, axis) for row in block):
            break
        end = start
    while end > first_index and not _is_data_row(rows[end - 1], axis):
        end -= 1
    return trailing_lines | {row.line_number for row in rows[end:] if _is_footnote_or_result(row, axis)}


def _is_setting_or_title(row: SheetRow) -> bool:
    return all(
        len(texts) <= MAX_SETTING_CELL_COUNT and (len(texts) == 1 or not is_measurement(texts[0]))
        for texts in split_cell_runs(row.cells)
    )


def _is_data_row(row: SheetRow, axis: TimeAxis) -> bool:
    """Return whether `row` has a time or, for a horizontal `axis`, a reading; and is not a footnote or a result."""
    cells = [row.cells[column] for column in axis.columns]
    has_data = count_cells(cells).numeric > 0 if axis.is_horizontal else any(map(is_time_cell, cells))
    return has_data and not _is_footnote_or_result(row, axis)


def _is_footnote_or_result(row: SheetRow, axis: TimeAxis) -> bool:
    """Return whether `row` starts like a footnote, states a unit, or names one computed result."""
    text = format_row(row)
    number_count = count_cells(row.cells).numeric
    if _RESULT_NAME_PATTERN.match(text):
        # "R2" is a replicate too, whose time can have a unit.
        has_one_number = sum(map(is_time_cell, row.cells)) <= number_count == 1
        return has_one_number or not (axis.is_horizontal or is_time_cell(row.cells[axis.columns[0]]))
    return not number_count and (FOOTNOTE_PATTERN.match(text) is not None or is_unit_statement(text))


def _is_calculation(block: list[SheetRow], axis: TimeAxis) -> bool:
    """Return whether `block`, which follows an empty line, has a header of its own, and no sampling times."""
    header, *rows = block
    texts = format_cells(header.cells)
    if count_cells(header.cells).numeric or not count_cells([cell for row in rows for cell in row.cells]).numeric:
        return False
    if any(map(is_time_header_cell, texts)) or any(map(is_time_cell, texts)):
        return False
    time_cells = [row.cells[axis.columns[0]] for row in rows]
    if not axis.is_horizontal and not any(map(is_time_cell, time_cells)):
        return True
    # Under a caption, which does not head every column of numbers, the table continues.
    heads_all_numbers = all(
        text or not is_measurement(cell_text)
        for row in rows
        for text, cell_text in zip(texts, format_cells(row.cells), strict=True)
    )
    return heads_all_numbers and (
        axis.is_horizontal or count_increasing_times(time_cells) < min(MIN_TIME_COUNT, max(len(rows), 2))
    )
