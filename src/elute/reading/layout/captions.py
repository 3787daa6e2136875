"""Splitting of a sheet into vertically stacked tables, each with the caption that distinguishes it.

Tables of different layouts are separated first. Within one layout, three arrangements are recognized: repeated headers
with captions above them, repeated headers with a caption below each table, and one header above named sections.
"""

import math
import re
from dataclasses import replace
from itertools import compress, pairwise, takewhile
from typing import NamedTuple

from elute.core.durations import split_duration
from elute.core.exceptions import DataError
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.layout.header_rows import (
    HeaderRows,
    SheetRow,
    build_header_rows,
    count_cells,
    find_first_filled_column,
    format_cells,
    format_row,
    is_filled,
    is_key_value_row,
    split_cell_runs,
)
from elute.reading.layout.row_filters import INFINITY_PATTERN
from elute.reading.layout.surroundings import FOOTNOTE_PATTERN
from elute.reading.layout.time_axes import MIN_TIME_COUNT, TimeAxis, find_time_axes, parse_time_key
from elute.reading.parsing.cells import CLOCK_TIME_PATTERN, is_measurement, normalize_cell, parse_loose_number
from elute.reading.parsing.labels import (
    infer_quantity_header,
    is_statistic,
    parse_time_label,
    split_medium_label,
    split_replicate_labels,
)
from elute.reading.parsing.value_units import find_title_time_unit, find_title_unit

# Heuristic: nested captions, or the lines of settings above each table of a report, take at most this many rows.
MAX_CAPTION_LEVELS = 12
# A caption that contains a number has a key and a value, as in "Lot | 2301".
MAX_NUMERIC_CAPTION_CELLS = 2
# Heuristic: on average, a section has its name and at least two rows of data.
MIN_SECTION_ROW_COUNT = 3
# Heuristic: after a change of medium, a reading is at least this fraction of the one before it.
MIN_CONTINUED_FRACTION = 0.5
# Heuristic: a title has at least this many words more than a caption that names a product.
MIN_EXTRA_TITLE_WORD_COUNT = 3

_STAGE_NAME_PATTERN = re.compile(r"(?i)\b(?:stage|phase|step|acid(?:ic)?$|buffer|gastric|intestinal|colonic)\b")
_PAGE_NUMBER_PATTERN = re.compile(r"(?i)\bpage \d")
# "Page 2", "(continued)", "cont'd".
_CONTINUATION_PATTERN = re.compile(r"(?i)\bpage \d|\bcont(?:inued|'?d)\b")
# The first character of a unit or a comment.
_NON_NAME_PATTERN = re.compile(r"[(\[#%]")


class Block(NamedTuple):
    """The rows of one table, including its header, and the caption that distinguishes it from the others."""

    caption: str
    rows: list[SheetRow]


def split_into_blocks(rows: list[SheetRow], header_rows: HeaderRows, source_label: str) -> list[Block]:
    """Split the non-empty `rows` of a sheet into tables. Return an empty list if they are one table.

    `header_rows` is the first header of the sheet, and `source_label` names the sheet in an error message.
    """
    parts = _split_at_other_headers(rows, header_rows)
    blocks: list[Block] = []
    for part_rows, part_header in parts:
        part_blocks = _split_at_repeated_headers(part_rows, part_header, source_label) or _split_at_section_names(
            part_rows, part_header
        )
        if not part_blocks and len(parts) > 1:
            has_caption = _count_caption_rows(part_rows, part_header.start, part_header) > 0
            caption = _format_caption(part_rows[part_header.start - 1]) if has_caption else ""
            part_blocks = [Block(caption=caption or _format_default_caption(len(blocks) + 1), rows=part_rows)]
        blocks += part_blocks
    return [section for block in blocks for section in _split_block_into_sections(block)]


def _split_block_into_sections(block: Block) -> list[Block]:
    """Split `block`, which is one of several tables, if it has named sections of its own."""
    axes = find_time_axes(block.rows)
    sections = _split_at_section_names(block.rows, build_header_rows(block.rows, axes[0].row_index)) if axes else []
    return [section._replace(caption=f"{block.caption} {section.caption}".strip()) for section in sections] or [block]


def _split_at_other_headers(rows: list[SheetRow], header_rows: HeaderRows) -> list[tuple[list[SheetRow], HeaderRows]]:
    """Split `rows` where a table of curves has another layout than the one above it. Return each part and its header.

    `header_rows` is the first header.
    """
    axes = [axis for axis in find_time_axes(rows) if axis.row_index >= header_rows.start]
    if not axes or axes[0].row_index >= header_rows.end:
        return [(rows, header_rows)]
    boundaries = [0]
    headers = [header_rows]
    for previous_axis, axis in pairwise(axes):
        header = build_header_rows(rows, axis.row_index)
        has_other_depth = (
            header.row_count != headers[-1].row_count
            and rows[axis.row_index].cells != rows[previous_axis.row_index].cells
        )
        if has_other_depth or _get_layout_key(rows, axis) != _get_layout_key(rows, previous_axis):
            # Text above the last empty line belongs to the previous table.
            start = header.start
            for _ in range(_count_caption_rows(rows, header.start, header)):
                if start == header.start or rows[start - 1].line_number == rows[start].line_number - 1:
                    start -= 1
            boundaries.append(start)
            headers.append(replace(header, start=header.start - start, end=header.end - start))
    return [
        (rows[start:end], header) for (start, end), header in zip(pairwise([*boundaries, None]), headers, strict=True)
    ]


def _get_layout_key(rows: list[SheetRow], axis: TimeAxis) -> tuple[int, str] | None:
    """Return the first column of the vertical `axis` and the first header beside it; None for a horizontal one."""
    if axis.is_horizontal:
        return None
    return axis.columns[0], next(filter(None, format_cells(rows[axis.row_index].cells))).casefold()


def _split_at_repeated_headers(rows: list[SheetRow], header_rows: HeaderRows, source_label: str) -> list[Block]:
    """Split `rows` where the header recurs, except at page breaks."""
    marker_offset = _get_marker_row_offset(rows, header_rows)
    starts = _find_header_starts(rows, header_rows, marker_offset)
    if len(starts) == 1:
        return []
    has_heading = header_rows.row_count == 1 and any(header_rows.upper)
    if has_heading and all(rows[start - 1].cells == rows[header_rows.start - 1].cells for start in starts):
        # A heading that every table repeats, such as "% dissolved", is a part of the header and not a caption.
        starts = [start - 1 for start in starts]
        header_rows = replace(header_rows, start=starts[0])
    caption_depths = [_count_caption_rows(rows, start, header_rows) for start in starts]
    blocks = _split_with_captions_below(rows, starts, header_rows, source_label, has_title=caption_depths[0] > 0)
    if blocks:
        return blocks
    if all(caption_depths):
        return _split_with_captions_above(rows, starts, caption_depths)

    is_new_table = _classify_repeated_headers(rows, header_rows, starts, caption_depths)
    has_identical_headers = not marker_offset and len({format_row(rows[start]).casefold() for start in starts}) == 1
    if not any(is_new_table):
        if has_identical_headers:
            return []
        # The headers themselves name the products.
        return [Block(caption="", rows=rows[start:end]) for start, end in pairwise([0, *starts[1:], len(rows)])]
    if has_identical_headers:
        starts = list(compress(starts, [True, *is_new_table]))
        caption_depths = list(compress(caption_depths, [True, *is_new_table]))
    return _split_with_captions_above(rows, starts, caption_depths)


def _get_marker_row_offset(rows: list[SheetRow], header_rows: HeaderRows) -> int:
    """Return the offset, within the header, of the row whose first cell marks each repetition of the header.

    It is 1 if the first cells of the two header rows differ, since the upper one may then name the product.
    """
    upper_texts = format_cells(rows[header_rows.start].cells)
    column = find_first_filled_column(upper_texts)
    return int(header_rows.row_count == 2 and header_rows.lower[column] not in ("", upper_texts[column]))


def _find_header_starts(rows: list[SheetRow], header_rows: HeaderRows, marker_offset: int) -> list[int]:
    """Return the index in `rows` of the header and of each repetition of it, ignoring letter case."""
    column = find_first_filled_column(format_cells(rows[header_rows.start].cells))
    marker_index = header_rows.start + marker_offset
    first_cells = [row.cells[column] for row in rows]
    normalized_texts = {cell: normalize_cell(cell).casefold() for cell in set(first_cells) if isinstance(cell, str)}
    first_cells = [normalized_texts.get(cell, cell) for cell in first_cells]
    marker = first_cells[marker_index]
    is_wide = count_cells(rows[marker_index].cells).filled > MAX_NUMERIC_CAPTION_CELLS

    def is_marker(index: int) -> bool:
        if first_cells[index] != marker:
            return False
        # The key of a caption such as "Sample, Lot A" can be the marker too.
        is_short = count_cells(rows[index].cells).filled <= MAX_NUMERIC_CAPTION_CELLS
        return not (is_wide and is_short and classify_header(normalize_cell(rows[index].cells[column])) in NAME_KINDS)

    starts = [header_rows.start]
    for index in range(header_rows.end + 1, len(rows) - 1):
        if not is_marker(index) or is_marker(index - 1):
            continue
        # A numeric marker can also occur among the data, so then the whole row must match.
        is_numeric = is_measurement(normalize_cell(rows[index].cells[column]))
        if not is_numeric or rows[index].cells == rows[marker_index].cells:
            starts.append(index - marker_offset)
    return starts


def _count_caption_rows(rows: list[SheetRow], end: int, header_rows: HeaderRows) -> int:
    """Count the consecutive caption rows directly before `rows[end]`, up to `MAX_CAPTION_LEVELS`."""
    table_width = sum(map(bool, header_rows.headers))
    caption_count = 0
    for row in reversed(rows[max(end - MAX_CAPTION_LEVELS, 0) : end]):
        if not _is_caption(row, table_width) and not _is_labeled_setting(row):
            break
        caption_count += 1
    return caption_count


def _is_labeled_setting(row: SheetRow) -> bool:
    """Return whether `row` is a name with a colon, and its value in the next cell."""
    name = next(filter(None, format_cells(row.cells)), "")
    return name.endswith(":") and is_key_value_row(split_cell_runs(row.cells)[0]) and not is_statistic(name)


def _format_caption(row: SheetRow) -> str:
    """Return the text of the caption `row` without a key such as "Product:"; an empty string for a signature."""
    text = " ".join(split_cell_runs(row.cells)[0]) if _is_labeled_setting(row) else format_row(row)
    key, _, value = text.partition(": ")
    if FOOTNOTE_PATTERN.match(text):
        return ""
    is_key_redundant = (
        classify_header(key) in (*NAME_KINDS, ColumnKind.CONDITION) and value and not is_measurement(value)
    )
    return value if is_key_redundant else text


def _is_caption(row: SheetRow, table_width: int) -> bool:
    """Return whether `row` is short or has no numbers, and is neither data, a statistic nor a footnote."""
    texts = [text for text in format_cells(row.cells) if text]
    is_short = len(texts) <= min(MAX_NUMERIC_CAPTION_CELLS, table_width / 2)
    if not is_short and count_cells(row.cells).numeric:
        return False
    is_time = split_duration(texts[0]) is not None or INFINITY_PATTERN.match(texts[0]) is not None
    is_labeled_data = len(texts) > 1 and (is_statistic(texts[0]) or is_time)
    return not (is_measurement(texts[0]) or is_labeled_data or FOOTNOTE_PATTERN.match(texts[0]))


def _classify_repeated_headers(
    rows: list[SheetRow], header_rows: HeaderRows, starts: list[int], caption_depths: list[int]
) -> list[bool]:
    """Return, for each of `starts` after the first, whether it starts a new table rather than a new page.

    `caption_depths` has the number of caption rows above each start.
    """
    data_indices = [min(start + header_rows.row_count, len(rows) - 1) for start in starts]
    # Rows of data without numbers cannot be distinguished from captions.
    has_numeric_data = all(count_cells(rows[index].cells).numeric for index in data_indices)
    if not has_numeric_data:
        return [False] * (len(starts) - 1)
    is_new_table = []
    for (previous_start, start), depth in zip(pairwise(starts), caption_depths[1:], strict=True):
        previous_data_index = previous_start + header_rows.row_count
        data_row = rows[min(start + header_rows.row_count, len(rows) - 1)]
        caption = " ".join(map(format_row, rows[start - depth : start]))
        if not depth:
            is_same_header = format_row(rows[start]).casefold() == format_row(rows[previous_start]).casefold()
            is_new_table.append(is_same_header and _is_restart(header_rows, rows[previous_data_index:start], data_row))
        elif _CONTINUATION_PATTERN.search(caption):
            is_new_table.append(False)
        else:
            is_time_increasing = _compute_time_step(header_rows, rows[previous_data_index:start], data_row) > 0
            is_new_table.append(not is_time_increasing)
    return is_new_table


def _find_time_column(headers: list[str]) -> int | None:
    return next((index for index, header in enumerate(headers) if classify_header(header) is ColumnKind.TIME), None)


def _has_time_headers(header_rows: HeaderRows) -> bool:
    return any(
        sum(parse_time_label(text) is not None for text in texts) >= MIN_TIME_COUNT
        for texts in (header_rows.lower, header_rows.headers)
    )


def _compute_time_step(header_rows: HeaderRows, previous_rows: list[SheetRow], row: SheetRow) -> float:
    """Return the time in `row` minus the last time in `previous_rows`, or NaN if either is unknown."""
    column = _find_time_column(header_rows.headers)
    if column is None:
        return math.nan
    previous_times = (parse_time_key(previous.cells[column]) for previous in reversed(previous_rows))
    previous_time = next((time for time in previous_times if time is not None), None)
    time = parse_time_key(row.cells[column])
    return math.nan if time is None or previous_time is None else time - previous_time


def _is_restart(header_rows: HeaderRows, previous_rows: list[SheetRow], row: SheetRow) -> bool:
    """Return whether `row` starts the series in `previous_rows` again, with no label that distinguishes the two."""
    if not previous_rows:
        return False
    if _has_same_key(header_rows, previous_rows[0], row):
        return True
    if not _compute_time_step(header_rows, previous_rows, row) < 0:
        return False
    is_reading = _find_reading_columns(header_rows)
    has_release_column = any(classify_header(header) is ColumnKind.RELEASE for header in header_rows.headers)
    for column, header in enumerate(header_rows.headers):
        cells = [previous_row.cells[column] for previous_row in previous_rows]
        kind = classify_header(header)
        if kind is ColumnKind.TIME or is_reading[column] or row.cells[column] == cells[0]:
            continue
        is_varying_number = count_cells(cells).numeric > len(cells) / 2 and len(set(cells)) > len(cells) / 2
        if has_release_column or not is_varying_number:
            return False
    return True


def _has_same_key(header_rows: HeaderRows, first_row: SheetRow, second_row: SheetRow) -> bool:
    """Return whether `first_row` and `second_row` are equal in every column that is not known to contain readings."""
    is_reading = _find_reading_columns(header_rows)
    key_columns = [column for column, header in enumerate(header_rows.headers) if header and not is_reading[column]]
    return bool(key_columns) and all(first_row.cells[column] == second_row.cells[column] for column in key_columns)


def _find_reading_columns(header_rows: HeaderRows) -> list[bool]:
    """Return for each column whether one of `header_rows` names a replicate, a statistic or a reading."""
    labels = split_replicate_labels(header_rows.lower)
    return [
        bool(label.replicate) or _is_reading_header(header) or is_statistic(lower)
        for label, header, lower in zip(labels, header_rows.headers, header_rows.lower, strict=True)
    ]


def _is_reading_header(header: str) -> bool:
    if classify_header(header) in (ColumnKind.RELEASE, ColumnKind.SPREAD):
        return True
    return parse_time_label(header) is not None or is_statistic(header)


def _format_default_caption(table_number: int) -> str:
    return f"Table {table_number}"


def _split_with_captions_above(rows: list[SheetRow], starts: list[int], caption_depths: list[int]) -> list[Block]:
    """Split `rows` above the `caption_depths` caption rows of the headers at `starts`."""
    # A caption of a higher level, such as a medium above its products, applies until the next of that level.
    captions = []
    levels = [""] * MAX_CAPTION_LEVELS
    # A plain caption among tables that each have a list of settings, as above a summary, inherits none of them.
    setting_counts = [
        sum(":" in format_row(row) for row in rows[start - depth : start])
        for start, depth in zip(starts, caption_depths, strict=True)
    ]
    has_setting_lists = sum(count > 1 for count in setting_counts) > 1 and setting_counts[0] > 1
    is_independent = [
        not count and depth > 0 and has_setting_lists
        for count, depth in zip(setting_counts, caption_depths, strict=True)
    ]
    for table_number, (start, depth) in enumerate(zip(starts, caption_depths, strict=True), 1):
        new_levels = [_format_caption(row) for row in rows[start - depth : start]] or [
            _format_default_caption(table_number)
        ]
        if not is_independent[table_number - 1]:
            levels = new_levels = levels[: -len(new_levels)] + new_levels
        captions.append(new_levels)
    nested_captions = [caption for caption, is_own in zip(captions, is_independent, strict=True) if not is_own]
    is_distinguishing = [len(set(texts)) > 1 for texts in zip(*nested_captions, strict=True)]
    names = [
        " ".join(filter(None, caption if is_own else compress(caption, is_distinguishing)))
        for caption, is_own in zip(captions, is_independent, strict=True)
    ]
    if any(names):
        names = [name or _format_default_caption(number) for number, name in enumerate(names, 1)]
    boundaries = [start - depth for start, depth in zip(starts[1:], caption_depths[1:], strict=True)]
    return [
        Block(caption=name, rows=rows[start:end])
        for name, (start, end) in zip(names, pairwise([0, *boundaries, len(rows)]), strict=True)
    ]


def _split_with_captions_below(
    rows: list[SheetRow], starts: list[int], header_rows: HeaderRows, source_label: str, *, has_title: bool
) -> list[Block]:
    """Split `rows` into tables that each end in one caption row, as in a paper; otherwise return an empty list.

    `starts` has the indices of the headers. `has_title` says whether text precedes the first of them.
    """
    last_end = len(rows) - 1 if FOOTNOTE_PATTERN.match(format_row(rows[-1])) else len(rows)
    ends = [*starts[1:], last_end]
    has_time_headers = _has_time_headers(header_rows)
    if _find_time_column(header_rows.headers) is None and not has_time_headers:
        return []
    if any(_count_caption_rows(rows, end, header_rows) != 1 for end in ends):
        return []
    # Time restarts in a new table, but continues after a page footer.
    for previous_start, start in pairwise(starts) if not has_time_headers else ():
        previous_rows = rows[previous_start + header_rows.row_count : start]
        if _compute_time_step(header_rows, previous_rows, rows[min(start + header_rows.row_count, last_end - 1)]) >= 0:
            return []
    captions = [_format_caption(rows[end - 1]) for end in ends]
    if any(map(_PAGE_NUMBER_PATTERN.search, captions)):
        return []
    if has_title and not _is_first_text_row_title(rows, starts[0] - 1, [end - 1 for end in ends], source_label):
        return []
    return [
        Block(caption=caption, rows=rows[start : end - 1])
        for caption, start, end in zip(captions, [0, *starts[1:]], ends, strict=True)
    ]


def _is_first_text_row_title(rows: list[SheetRow], top_index: int, below_indices: list[int], source_label: str) -> bool:
    """Return whether `rows[top_index]` is a title, so that the rows at `below_indices` caption the tables above them.

    There is one more row of text than there are tables, so either the first or the last is not a caption. A caption is
    adjacent to its table, and captions start or end with the same words. Raises `DataError` if neither decides.
    """
    for index in below_indices[:-1]:
        distance_above = rows[index].line_number - rows[index - 1].line_number
        distance_below = rows[index + 1].line_number - rows[index].line_number
        if distance_above > distance_below:
            return False
    top_row = rows[top_index]
    middle_row = rows[below_indices[0]]
    bottom_row = rows[below_indices[-1]]
    top_text, middle_text, bottom_text = map(format_row, (top_row, middle_row, bottom_row))
    if ":" in bottom_text and ":" not in middle_text:
        return False  # A signature, such as "Instrument: AB".
    top_count, bottom_count = (_count_shared_outer_words(text, middle_text) for text in (top_text, bottom_text))
    if top_count != bottom_count:
        return bottom_count > top_count
    # A caption above its table would be as far from it as the top row is from the first.
    top_distance = rows[top_index + 1].line_number - top_row.line_number
    middle_distance = rows[below_indices[0] + 1].line_number - middle_row.line_number
    is_adjacent_above = middle_row.line_number - rows[below_indices[0] - 1].line_number < middle_distance
    if is_adjacent_above and (top_distance < middle_distance or _is_sheet_heading(top_row, middle_text)):
        return True
    raise DataError(
        f"In {source_label}, line {middle_row.line_number} could name the table above it or the one below. Remove "
        f"line {top_row.line_number} or line {bottom_row.line_number}, whichever is not a caption.",
        location=f"{source_label}, line {middle_row.line_number}",
    )


def _count_shared_outer_words(first_text: str, second_text: str) -> int:
    """Count the words with which both texts start, and those with which both end."""
    first_words, second_words = first_text.split(), second_text.split()
    return sum(
        len(
            list(
                takewhile(lambda pair: pair[0] == pair[1], zip(first_words[::step], second_words[::step], strict=False))
            )
        )
        for step in (1, -1)
    )


def _is_sheet_heading(row: SheetRow, caption: str) -> bool:
    """Return whether `row` is a setting, a quantity or a sentence, and so is unlike the `caption` of a table."""
    text = format_row(row)
    is_sentence = len(text.split()) >= len(caption.split()) + MIN_EXTRA_TITLE_WORD_COUNT
    has_quantity = bool(find_title_unit(text) or find_title_time_unit(text) or infer_quantity_header(text))
    return is_sentence or is_key_value_row(row.cells) or (has_quantity and not infer_quantity_header(caption))


def _split_at_section_names(rows: list[SheetRow], header_rows: HeaderRows) -> list[Block]:
    """Split `rows` into sections under one header, each of which starts with a name alone on its row."""
    # The first name can have been detected as a second header row.
    candidates = range(header_rows.start + 1, min(header_rows.end + 1, len(rows) - 1))
    first_start = next((index for index in candidates if _is_section_name(rows, index)), None)
    if first_start is None:
        return _split_after_unnamed_section(rows, header_rows)
    starts = [index for index in range(first_start, len(rows) - 1) if _is_section_name(rows, index)]
    # With times across the top, one row is a whole curve.
    min_row_count = MIN_SECTION_ROW_COUNT - _has_time_headers(header_rows)
    if len(starts) < 2 or len(rows) - first_start < min_row_count * len(starts):
        return []
    is_continued = (
        _compute_time_step(header_rows, rows[previous_start:start], rows[start + 1]) > 0
        and not _is_release_restart(header_rows, rows[start - 1], rows[start + 1])
        for previous_start, start in pairwise(starts)
    )
    if all(_is_stage_name(format_row(rows[start])) for start in starts) and all(is_continued):
        name_indices = set(starts)
        return [Block(caption="", rows=[row for index, row in enumerate(rows) if index not in name_indices])]
    return _build_sections(rows, starts, header_end=first_start)


def _is_stage_name(text: str) -> bool:
    """Return whether `text` names a medium or a part of one test, such as "Acid stage", and no product."""
    return _STAGE_NAME_PATTERN.search(text) is not None or split_medium_label(text).medium != ""


def _is_release_restart(header_rows: HeaderRows, previous_row: SheetRow, row: SheetRow) -> bool:
    """Return whether most readings of `row` are far below those of `previous_row`, so that a new curve starts."""
    time_column = _find_time_column(header_rows.headers)
    pairs = [
        (parse_loose_number(previous_cell), parse_loose_number(cell))
        for column, (previous_cell, cell) in enumerate(zip(previous_row.cells, row.cells, strict=True))
        if column != time_column
    ]
    is_lower = [
        value < MIN_CONTINUED_FRACTION * previous
        for previous, value in pairs
        if not math.isnan(previous + value) and value != previous
    ]
    return sum(is_lower) > len(is_lower) / 2


def _split_after_unnamed_section(rows: list[SheetRow], header_rows: HeaderRows) -> list[Block]:
    """Split `rows` whose first section has no name, at each name after which the times or the replicates restart."""
    has_name_column = any(classify_header(header) in NAME_KINDS for header in header_rows.headers)
    indices = range(header_rows.end + MIN_SECTION_ROW_COUNT - 1, len(rows) - MIN_SECTION_ROW_COUNT + 1)
    # This test for a single filled cell is cheap, and excludes nearly every row of a long table.
    empty_cell_count = len(header_rows.headers) - 1
    candidates = [index for index in indices if rows[index].cells.count("") == empty_cell_count]
    starts = []
    for index in candidates:
        if not _is_section_name(rows, index) or is_statistic(format_row(rows[index])):
            continue
        next_row = rows[index + 1]
        previous_rows = rows[max(header_rows.end, index - MAX_CAPTION_LEVELS) : index]
        if _has_same_key(header_rows, rows[header_rows.end], next_row) or (
            not has_name_column and _compute_time_step(header_rows, previous_rows, next_row) < 0
        ):
            starts.append(index)
    if not starts:
        return []
    first_section = Block(caption=_format_default_caption(1), rows=rows[: starts[0]])
    return [first_section, *_build_sections(rows, starts, header_end=header_rows.end)]


def _is_section_name(rows: list[SheetRow], index: int) -> bool:
    """Return whether `rows[index]` has only one cell, which is a name, and the next row has numbers."""
    filled_cells = [cell for cell in rows[index].cells if is_filled(cell)]
    if len(filled_cells) != 1 or not isinstance(filled_cells[0], str):
        return False
    text = normalize_cell(filled_cells[0])
    if _NON_NAME_PATTERN.match(text) or split_duration(text) or is_measurement(text) or CLOCK_TIME_PATTERN.match(text):
        return False
    return count_cells(rows[index + 1].cells).numeric > 0


def _build_sections(rows: list[SheetRow], starts: list[int], *, header_end: int) -> list[Block]:
    """Return a block for the name at each of `starts`, with the rows before `header_end` as its header."""
    return [
        Block(
            caption=_format_caption(rows[start]) or format_row(rows[start]),
            rows=rows[:header_end] + rows[start + 1 : end],
        )
        for start, end in pairwise([*starts, len(rows)])
    ]
