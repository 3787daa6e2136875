"""Detection of the one or two header rows among the titles and data of a sheet."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from elute.core.exceptions import DataError
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.io.grid import Grid
from elute.reading.parsing.cells import (
    PLAIN_NUMBER_PATTERN,
    is_measurement,
    is_missing,
    match_number,
    normalize_cell,
    parse_float,
)

# Heuristic: titles and settings take fewer rows than this. The limit keeps detection fast on long sheets.
HEADER_SEARCH_ROW_COUNT = 50
# Heuristic: this many ordered numbers in the top row are the wavelengths of a spectrum, not readings.
MIN_SPECTRAL_AXIS_LENGTH = 100
# Heuristic: net fraction of steps in one direction. It is below 1 because detector ranges can overlap.
MIN_SPECTRAL_AXIS_MONOTONICITY = 0.85
# Heuristic: a block of settings such as "Volume, 900, Speed, 50" ends within this many rows of its first.
MAX_SETTINGS_ROW_COUNT = 8
# A setting such as "Volume, 900" fills two cells, so such a row is data only in a table of about that width.
SETTING_CELL_COUNT = 2
MAX_NARROW_TABLE_WIDTH = 3
# Sampling times are usually multiples of a quarter of their unit, whereas readings are not.
TIME_STEPS_PER_UNIT = 4

# Kinds that a product's name can be mistaken for, such as "F2" and "Reference".
_AMBIGUOUS_KINDS = (ColumnKind.OTHER, ColumnKind.CURVE_SUMMARY, ColumnKind.STUDY)


class SheetRow(NamedTuple):
    """The cells of a non-empty row, and its one-based line number in the sheet."""

    line_number: int
    cells: list[Any]


class CellCounts(NamedTuple):
    """The number of non-empty cells in a row, and the number of those that contain readings."""

    filled: int
    numeric: int


@dataclass(frozen=True, kw_only=True)
class HeaderRows:
    """The position and text of a table's header.

    Attributes
    ----------
    start, end
        Slice bounds of the header in the list of non-empty rows.
    headers
        Header of each column; the text of both rows, if there are two.
    upper
        Text above each column in the upper row, with a merged cell repeated over the columns that it spans.
    lower
        Text of each column in the lower or only row.
    """

    start: int
    end: int
    headers: list[str]
    upper: list[str]
    lower: list[str]

    @property
    def row_count(self) -> int:
        """Number of header rows: 1 or 2."""
        return self.end - self.start


def list_filled_rows(grid: Grid) -> list[SheetRow]:
    """Return the rows of `grid` that are not empty."""
    return [
        SheetRow(line_number, row)
        for line_number, row in enumerate(grid.rows, grid.origin[0] + 1)
        if any(map(is_filled, row))
    ]


def split_cell_runs(row: list[Any]) -> list[list[str]]:
    """Return the texts of each run of adjacent non-empty cells in `row`."""
    return [list(texts) for is_run_filled, texts in groupby(format_cells(row), bool) if is_run_filled]


def is_key_value_row(row: list[Any]) -> bool:
    """Return whether `row` has only a name and its value, with an optional unit, in adjacent cells."""
    columns = [column for column, cell in enumerate(row) if is_filled(cell)]
    return SETTING_CELL_COUNT <= len(columns) <= MAX_NARROW_TABLE_WIDTH and columns[-1] - columns[0] < len(columns)


def format_cells(row: list[Any]) -> list[str]:
    """Return the text of each cell in `row`; an empty string for an empty cell."""
    return [normalize_cell(cell) for cell in row]


def format_row(row: SheetRow) -> str:
    """Return the text of the non-empty cells in `row`, separated by spaces."""
    return " ".join(filter(None, format_cells(row.cells)))


def is_filled(cell: object) -> bool:
    """Return whether `cell` contains anything but white space."""
    return not isinstance(cell, str) or bool(cell.strip())


def has_digit(texts: Iterable[str]) -> bool:
    """Return whether any of `texts` contains a digit."""
    return any(character.isdigit() for text in texts for character in text)


def find_first_filled_column(texts: list[str]) -> int:
    """Return the index of the first non-empty string in `texts`, which must have one."""
    return next(index for index, text in enumerate(texts) if text)


def count_cells(row: list[Any]) -> CellCounts:
    """Count the non-empty cells and the readings in `row`."""
    # A row of a spectrum has thousands of plain numbers, which need not be formatted and parsed.
    other_cells = [
        cell
        for cell in row
        if not (
            PLAIN_NUMBER_PATTERN.fullmatch(cell) if type(cell) is str else type(cell) is float and math.isfinite(cell)
        )
    ]
    plain_count = len(row) - len(other_cells)
    other_texts = [text for text in format_cells(other_cells) if text]
    return CellCounts(
        filled=plain_count + len(other_texts), numeric=plain_count + sum(map(is_measurement, other_texts))
    )


def find_header_rows(rows: list[SheetRow], source_label: str) -> HeaderRows:
    """Find the header among the non-empty `rows`. `source_label` names the sheet in an error message."""
    index = _find_main_header_index([row.cells for row in rows[:HEADER_SEARCH_ROW_COUNT]], source_label)
    return build_header_rows(rows, index)


def find_header_at_line(rows: list[SheetRow], line_number: int, source_label: str) -> HeaderRows:
    """Return the header that starts at `line_number` of the non-empty `rows`, with any row of units below it."""
    index = next((index for index, row in enumerate(rows) if row.line_number == line_number), None)
    if index is None:
        location = f"{source_label}, row {line_number}"
        raise DataError(f"{location}, is empty, so it cannot be the `header_row`.", location=location)
    return build_header_rows(rows, index, can_extend_upward=False)


def build_header_rows(rows: list[SheetRow], index: int, *, can_extend_upward: bool = True) -> HeaderRows:
    """Return the header whose main row is `rows[index]`, with the row below it or, if `can_extend_upward`, above it."""
    headers = format_cells(rows[index].cells)
    # The name of a section can be between the header and its first numbers.
    has_section_name = index + 3 < len(rows) and count_cells(rows[index + 2].cells) == (1, 0)
    data_index = index + 2 + (has_section_name and count_cells(rows[index + 1].cells).filled > 1)
    if data_index < len(rows) and _is_lower_header_row(headers, rows[index + 1].cells, rows[data_index].cells):
        return _build_two_row_header(index, headers, format_cells(rows[index + 1].cells))

    upper = [""] * len(headers)
    has_adjacent_row_above = index > 0 and rows[index - 1].line_number == rows[index].line_number - 1
    if can_extend_upward and has_adjacent_row_above:
        texts_above = format_cells(rows[index - 1].cells)
        if _is_upper_header_row(texts_above, headers):
            return _build_two_row_header(index - 1, texts_above, headers)
        # Text over the later columns, such as "% released", describes them without being needed in their names.
        first_column = find_first_filled_column(headers)
        if any(texts_above[first_column + 1 :]) and not _is_setting(texts_above[first_column:], headers):
            upper = _expand_merged_cells(texts_above, headers)
    return HeaderRows(start=index, end=index + 1, headers=headers, upper=upper, lower=headers)


def _is_setting(texts: list[str], headers: list[str]) -> bool:
    """Return whether `texts`, from the first column of `headers` on, are a setting or a caption, and not headings."""
    if texts[0].endswith(":"):
        return True
    if not texts[0] or not is_key_value_row(texts):
        return False
    is_narrower = sum(map(bool, texts)) < sum(map(bool, headers))
    return is_narrower or classify_header(texts[0]) not in (*NAME_KINDS, ColumnKind.TIME)


def _find_main_header_index(rows: list[list[Any]], source_label: str) -> int:
    """Return the index of the main header row in `rows`, by the first rule that applies."""
    counts = [count_cells(row) for row in rows]
    data_index = _find_first_data_index(rows, counts)
    row_above = rows[data_index - 1] if data_index else []
    if data_index + 1 < len(rows) and _is_numeric_header(row_above, rows[data_index], rows[data_index + 1]):
        return data_index
    header_index = _find_time_header_index(rows, counts, data_index)
    if header_index is None:
        header_index = _find_fullest_text_index(counts, data_index)
    if header_index is None:
        raise DataError(
            f"{source_label} has no row of headers above its numbers. Add one that names each column.",
            location=source_label,
        )
    return header_index


def _find_first_data_index(rows: list[list[Any]], counts: list[CellCounts]) -> int:
    """Return the index of the first of `rows` that has numbers and fills most of the table's width; by default 1."""
    width = max(count.filled for count in counts)
    is_narrow = width <= MAX_NARROW_TABLE_WIDTH
    is_data = [
        count.numeric > 0 and count.filled > width / 2 and (count.filled > SETTING_CELL_COUNT or is_narrow)
        for count in counts
    ]
    data_index = is_data.index(True) if True in is_data else 1
    # Rows of settings can be as full as rows of data, but then a wider header follows them.
    for index in range(data_index + 1, min(data_index + MAX_SETTINGS_ROW_COUNT, len(rows) - 1)):
        is_text = not counts[index].numeric
        is_header = is_text or _is_numeric_header([], rows[index], rows[index + 1])
        if is_header and is_data[index + 1] and counts[index].filled > max(count.filled for count in counts[:index]):
            return index + 1 if is_text else index
    return data_index


def _find_time_header_index(rows: list[list[Any]], counts: list[CellCounts], data_index: int) -> int | None:
    """Return `data_index` or the index before it, if that row starts with a time header; otherwise None.

    Whatever is beside "Time" is a header: "5% | 10%", or one name over several unnamed replicates.
    """
    if data_index >= len(rows):
        return None
    for index in (data_index, data_index - 1):
        if not 0 <= index < len(rows) - 1:
            continue
        texts = [text for text in format_cells(rows[index]) if text]
        is_top_header_row = index in (data_index, 0) or 2 * counts[index - 1].filled <= counts[index].filled
        if len(texts) > 1 and classify_header(texts[0]) is ColumnKind.TIME and is_top_header_row:
            return index
    return None


def _find_fullest_text_index(counts: list[CellCounts], data_index: int) -> int | None:
    """Return the index of the fullest row of text above the data, or None. Titles and settings are shorter."""
    width = max(count.filled for count in counts)
    if data_index > 0:
        max_filled = max(count.filled for count in counts[:data_index])
        if 2 * max_filled > width or max_filled >= counts[data_index].filled - 1:
            indices = [index for index in range(data_index) if counts[index].filled == max_filled]
            # If the fullest rows are adjacent, the lower ones may contain the units of the first.
            are_adjacent = indices[-1] - indices[0] < len(indices)
            return indices[0] if are_adjacent else indices[-1]
    # A full row in which only a few cells are numbers is itself the header.
    count = counts[data_index]
    return data_index if count.numeric < count.filled / 2 and count.filled == width else None


def _is_numeric_header(row_above: list[Any], row: list[Any], row_below: list[Any]) -> bool:
    """Return whether the numbers in `row` are headers: times, wavelengths or vessel numbers."""
    texts = format_cells(row)
    texts_below = format_cells(row_below)
    number_columns = [column for column, text in enumerate(texts) if match_number(text)]
    if len(number_columns) < 2:
        return False
    parsed_numbers = [parse_float(texts[column].replace(",", "."), ".") for column in number_columns]
    numbers = [number for number in parsed_numbers if number is not None]
    label_columns = [column for column in range(number_columns[0]) if texts[column] or texts_below[column]]
    if len(numbers) < len(number_columns) or not label_columns:
        return False

    texts_above = format_cells(row_above)
    if _is_spectral_axis(numbers) and not any(texts_above):
        return True
    headers_above = {text for column, text in enumerate(texts_above) if text and column in number_columns}
    if len(headers_above) > max(len(number_columns) / 2, 1) or not _is_repeated_increasing_sequence(numbers):
        return False

    labels = [texts[column] for column in label_columns]
    if any(not label or classify_header(label) not in _AMBIGUOUS_KINDS for label in labels):
        return True
    # The labels could be headers or a product's name, so the numbers must be rounder than those below them.
    is_round = all((TIME_STEPS_PER_UNIT * number).is_integer() for number in numbers)
    is_round_below = all(texts_below[column].isdigit() for column in number_columns)
    has_numbered_label = has_digit(labels)
    is_label_repeated = texts[label_columns[0]] == texts_below[label_columns[0]]
    return is_round and not (is_round_below or has_numbered_label or is_label_repeated)


def _is_spectral_axis(numbers: list[float]) -> bool:
    """Return whether `numbers` is a long sequence that nearly always increases, or nearly always decreases."""
    if len(numbers) < MIN_SPECTRAL_AXIS_LENGTH:
        return False
    net_increase_count = sum((current > previous) - (current < previous) for previous, current in pairwise(numbers))
    return abs(net_increase_count) > MIN_SPECTRAL_AXIS_MONOTONICITY * len(numbers)


def _is_repeated_increasing_sequence(numbers: list[float]) -> bool:
    """Return whether `numbers` increases, except where it restarts at its first value, as in 1, 2, 3, 1, 2, 3."""
    restart_values = {current for previous, current in pairwise(numbers) if current <= previous}
    return restart_values <= {numbers[0]} and len(set(numbers)) > 1


def _is_lower_header_row(headers: list[str], row: list[Any], next_row: list[Any]) -> bool:
    """Return whether `row`, between `headers` and `next_row`, contains units, subheadings or vessel numbers."""
    texts = format_cells(row)
    has_merged_headers = len(set(headers)) < len(headers) or ("" in headers[1:] and not texts[0])
    if has_merged_headers and _is_numeric_header([], row, next_row) and not count_cells(headers).numeric:
        return texts[0] in ("", headers[0])
    if count_cells(row).numeric or not count_cells(next_row).numeric or texts == headers:
        return False
    # A row of data whose readings are all missing has no numbers either.
    texts_above_readings = [
        text for text, text_below in zip(texts, format_cells(next_row), strict=True) if is_measurement(text_below)
    ]
    fills_empty_header = any(text and not header for text, header in zip(texts, headers, strict=True))
    return fills_empty_header or not all(map(is_missing, texts_above_readings))


def _is_upper_header_row(texts: list[str], headers: list[str]) -> bool:
    """Return whether `headers` needs `texts` above it: to name a blank or a bare unit, or to distinguish duplicates."""
    if sum(map(bool, texts)) < 2:
        return False
    first_column = find_first_filled_column(headers)
    if texts[first_column].endswith(":") and sum(map(bool, texts)) > sum(map(bool, headers)):
        return False  # An instrument's line of settings.
    if is_key_value_row(texts) and texts[first_column] and count_cells(texts).numeric == 1:
        return False  # A setting, such as "Volume, 900, mL".
    if any(text and (not header or header[0] in "([") for text, header in zip(texts, headers, strict=True)):
        return True
    pairs = {pair for pair in zip(_expand_merged_cells(texts, headers), headers, strict=True) if pair[1]}
    return len(pairs) > len({header for _, header in pairs})


def _build_two_row_header(start: int, upper: list[str], lower: list[str]) -> HeaderRows:
    """Join the texts of the rows `upper` and `lower`, the first of which has the index `start`."""
    upper = _align_centered_headings(upper, lower)
    expanded_upper = _expand_merged_cells(upper, lower)
    headers = [_join_header_cells(*texts) for texts in zip(upper, expanded_upper, lower, strict=True)]
    return HeaderRows(start=start, end=start + 2, headers=headers, upper=expanded_upper, lower=lower)


def _align_centered_headings(upper: list[str], lower: list[str]) -> list[str]:
    """Move each text of `upper` to the first column of its group, if `lower` repeats groups such as 1, 2, 3."""
    text_counts = Counter(filter(None, lower))
    first_text = next((text for text in lower if text_counts[text] > 1), None)
    starts = [column for column, text in enumerate(lower) if text == first_text]
    if not starts:
        return upper
    heading_columns = [column for column in range(starts[0], len(upper)) if upper[column]]
    offsets = {column - start for column, start in zip(heading_columns, starts, strict=False)}
    if len(heading_columns) != len(starts) or len(offsets) > 1 or not 0 < min(offsets) < starts[1] - starts[0]:
        return upper
    offset = offsets.pop()
    return [*upper[: starts[0]], *upper[starts[0] + offset :], *[""] * offset]


def _expand_merged_cells(upper: list[str], lower: list[str]) -> list[str]:
    """Repeat each text of `upper` over the empty cells to its right, as far as `lower` has text.

    The caption above the time header of one of several tables side by side spans that whole table. So does the value
    of a row such as "Sample, FaSSIF", which starts with the table.
    """
    first_column = find_first_filled_column(lower)
    is_labeled_caption = all(upper[first_column : first_column + 2]) and sum(map(bool, upper)) == 2
    has_several_tables = sum(classify_header(text) is ColumnKind.TIME for text in lower if text) > 1
    expanded: list[str] = []
    current_text = ""
    is_caption = False
    for upper_text, lower_text in zip(upper, lower, strict=True):
        is_time = has_several_tables and classify_header(lower_text) is ColumnKind.TIME
        if upper_text or (is_time and not any(expanded[-1:])) or not (lower_text or is_caption):
            current_text = upper_text
            is_caption = is_time or (is_labeled_caption and not has_several_tables)
        expanded.append(current_text if upper_text or lower_text else "")
    return expanded


def _join_header_cells(upper_text: str, expanded_upper_text: str, lower_text: str) -> str:
    """Return one column's header. `expanded_upper_text` is `upper_text`, or the merged cell that spans the column."""
    unit = lower_text.strip("()")
    is_redundant = lower_text == upper_text or f"({unit})" in upper_text or f"({unit} " in upper_text
    if is_redundant or is_missing(lower_text):
        return expanded_upper_text.strip()
    if upper_text and lower_text[0] not in "([":
        return f"{expanded_upper_text} ({lower_text})"
    return f"{expanded_upper_text} {lower_text}".strip()
