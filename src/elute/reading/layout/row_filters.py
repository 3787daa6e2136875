"""Removal of the rows that are not readings: repeated headers, footnotes, statistics and specification limits."""

import re
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from elute.core.durations import split_duration
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.typing import IntArray
from elute.core.units import find_time_unit
from elute.data.header_patterns import ColumnKind, classify_header
from elute.data.spectra import MIN_SPECTRUM_POINTS
from elute.reading.layout.header_rows import (
    HEADER_SEARCH_ROW_COUNT,
    SheetRow,
    count_cells,
    find_first_filled_column,
    format_cells,
    is_filled,
)
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import is_measurement, parse_loose_number
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import (
    is_mean,
    is_statistic,
    parse_column_label,
    parse_time_label,
    split_replicate_labels,
)
from elute.reading.parsing.spectral_headers import parse_spectral_header

# A footnote has at most a key and its text, as in "Analyst | AB".
MAX_FOOTNOTE_CELL_COUNT = 2
# With fewer rows or columns, readings can equal the sums of those above them by chance.
MIN_SUMMED_ROW_COUNT = 3
MIN_SUMMED_COLUMN_COUNT = 3
# Allows for a total of unrounded values.
TOTAL_TOLERANCE = 1e-3
# Heuristic: with fewer numbered labels, a column is not known to list replicates.
MIN_REPLICATE_LABEL_COUNT = 3

# The start of a label in a time column: "∞", a word such as "Infinity", "f2", "R²" or "T50".
_NON_TIME_LABEL_PATTERN = re.compile(r"(?i)∞|[a-z]{3}|ph\b|[fr][12²]|t ?[1-9]\d")
_SPREAD_SIGNS = ("±", "+/-")
_LIMIT_PATTERN = re.compile(
    r"(?i)(?:(?:lower|upper|min\.?|max\.?) )?(?:spec(?:ification|\.)?|limits?|spec limit)|[lu]sl"
)
INFINITY_PATTERN = re.compile(r"(?i)(?:\d+ ?\w* ?\()?(?:∞|inf(?:inity)?\b)")


def find_non_data_lines(headers: list[str], rows: list[SheetRow]) -> set[int]:
    """Return the line numbers of repeated `headers`, "#" comments, and trailing footnotes and summaries in `rows`."""
    first_column = find_first_filled_column(headers)
    line_numbers = _find_trailing_non_data_lines(headers, rows)
    data_rows = [row for row in rows if row.line_number not in line_numbers]
    if _ends_with_unlabeled_total(data_rows, first_column):
        line_numbers.add(data_rows[-1].line_number)
    for line_number, row in rows:
        first_cell = row[first_column]
        if not isinstance(first_cell, str):
            continue
        is_repeated_header = first_cell.strip() == headers[first_column] and format_cells(row) == headers
        is_comment = first_cell.startswith("# ") and not count_cells(row).numeric
        if is_repeated_header or is_comment:
            line_numbers.add(line_number)
    return line_numbers


def _ends_with_unlabeled_total(rows: list[SheetRow], label_column: int) -> bool:
    """Return whether the last of `rows` is empty in `label_column`, and has only the sums of the columns above it."""
    if len(rows) <= MIN_SUMMED_ROW_COUNT or is_filled(rows[-1].cells[label_column]):
        return False
    totals = {column: parse_loose_number(cell) for column, cell in enumerate(rows[-1].cells) if is_filled(cell)}
    return sum(map(bool, totals.values())) >= MIN_SUMMED_COLUMN_COUNT and all(
        np.isclose(np.nansum([parse_loose_number(row.cells[column]) for row in rows[:-1]]), total, rtol=TOTAL_TOLERANCE)
        for column, total in totals.items()
    )


def _find_trailing_non_data_lines(headers: list[str], rows: list[SheetRow]) -> set[int]:
    """Return the line numbers of the footnotes and summaries that follow the last row of data in `rows`."""
    table_width = sum(map(bool, headers))
    max_footnote_cell_count = min(MAX_FOOTNOTE_CELL_COUNT, max(table_width / 2, 1))
    has_numbers = any(count_cells(row.cells).numeric for row in rows[:HEADER_SEARCH_ROW_COUNT])
    footnote_lines = set()
    summary_lines = set()
    for row in reversed(rows):
        counts = count_cells(row.cells)
        first_text = next(filter(None, format_cells(row.cells)), "")
        if has_numbers and not counts.numeric and counts.filled <= max_footnote_cell_count:
            footnote_lines.add(row.line_number)
        elif is_statistic(first_text):
            summary_lines.add(row.line_number)
        elif any(map(is_mean, format_cells(row.cells))):
            return footnote_lines  # The summaries belong to a row of means, such as "F4, Mean".
        else:
            return footnote_lines | summary_lines
    # The table has nothing but summaries, so they are its data.
    return footnote_lines


def merge_spread_rows(rows: list[SheetRow]) -> list[SheetRow]:
    """Append each of `rows` that has only cells such as "± 1.2" to the readings in the row above it."""
    merged_rows = rows[:1]
    for row in rows[1:]:
        cells_above = merged_rows[-1].cells
        if all(str(cell).lstrip().startswith(_SPREAD_SIGNS) for cell in row.cells if is_filled(cell)):
            pairs = zip(format_cells(cells_above), format_cells(row.cells), strict=True)
            texts = [f"{mean} {spread}" if spread else "" for mean, spread in pairs]
            if all(is_measurement(text) for text in texts if text):
                cells = [text or cell for text, cell in zip(texts, cells_above, strict=True)]
                merged_rows[-1] = merged_rows[-1]._replace(cells=cells)
                continue
        merged_rows.append(row)
    return merged_rows


def remove_statistic_rows(table: RawTable) -> RawTable:
    """Remove the rows such as "Mean" and "SD" from among the replicates in `table`."""
    is_statistic_row = np.zeros(len(table.frame), bool)
    for header in table.headers:
        is_spectral_band = parse_spectral_header(header) and len(table.headers) > MIN_SPECTRUM_POINTS
        if is_spectral_band:
            continue
        column = table.frame[header]
        labels = _find_statistic_labels(column, classify_header(str(header)))
        if labels:
            is_statistic_row |= column.isin(labels).to_numpy()
            table = _attach_sd_rows(table, header, labels)
    if not is_statistic_row.any() or is_statistic_row.all():
        return table
    table = table.select_rows(~is_statistic_row, keep_index=table.is_dataframe)
    return table.with_notes(MinorNote("Skipped rows of statistics, such as Mean or SD."))


def _attach_sd_rows(table: RawTable, label_header: str, removed_labels: list[str]) -> RawTable:
    """Write each row of SDs into the row of means above it as "mean ± SD", if the means are kept and headers are times.

    `removed_labels` are the entries under `label_header` whose rows will be removed.
    """
    if any(map(is_mean, removed_labels)):
        return table
    labels = format_cells(table.frame[label_header].tolist())
    row_indices = [
        index
        for index, (label, next_label) in enumerate(pairwise(labels))
        if is_mean(label) and parse_column_label(next_label).statistic == "sd"
    ]
    for header, parts in table.header_parts.items():
        if not row_indices or not any(map(parse_time_label, parts)):
            continue
        cells = table.frame[header].to_numpy(object).copy()
        for index in row_indices:
            mean, sd = format_cells(list(cells[index : index + 2]))
            if is_measurement(f"{mean} ± {sd}"):
                cells[index] = f"{mean} ± {sd}"
        table = table.with_column(header, cells)
    return table


def _find_statistic_labels(column: pd.Series, kind: ColumnKind) -> list[str]:
    """Return the values in `column`, of the given `kind`, that mark rows to be removed as statistics."""
    if pd.api.types.is_numeric_dtype(column) or kind is ColumnKind.RELEASE:
        return []
    labels = [cell for cell in column.unique().tolist() if isinstance(cell, str) and is_statistic(cell)]
    if all(find_time_unit(label) == "min" for label in labels):
        return []  # Without another statistic, "min" is minutes in a column of units.
    mean_labels = list(filter(is_mean, labels))
    # "SD" alone could be a solid dispersion, but not beside "Mean" or among replicate numbers.
    is_unambiguous = 0 < len(mean_labels) < len(labels) or kind is ColumnKind.REPLICATE
    if not labels or not is_unambiguous:
        return []
    has_only_statistics = column.dropna().isin(labels).all()
    return [label for label in labels if label not in mean_labels] if has_only_statistics else labels


def remove_non_time_rows(table: RawTable, time_headers: list[str]) -> RawTable:
    """Remove rows such as "Tablet weight", "Infinity" and "T50", unless one of `time_headers` has a time in them."""
    columns = ColumnParser(table)
    if not time_headers or not all(map(columns.has_times, time_headers)):
        return table
    has_no_time = np.ones(len(table.frame), bool)
    for header in time_headers[1:]:
        codes, labels = columns.factorize_column(header)
        has_no_time &= np.array([*map(_is_non_time_label, labels), True])[codes]
    codes, labels = columns.factorize_column(time_headers[0])
    timed_codes = set(codes[~has_no_time].tolist())
    is_removed = [_is_non_time_label(label) and code not in timed_codes for code, label in enumerate(labels)]
    return _remove_labeled_rows(table, codes, labels, is_removed)


def remove_infinity_rows(table: RawTable, time_header: str) -> RawTable:
    """Remove the rows of the long `table` whose entry under `time_header` is the infinity point of a test."""
    columns = ColumnParser(table)
    if columns.has_only_plain_numbers(time_header):
        return table
    codes, labels = columns.factorize_column(time_header)
    return _remove_labeled_rows(table, codes, labels, [bool(INFINITY_PATTERN.match(label)) for label in labels])


def _is_non_time_label(label: str) -> bool:
    if not _NON_TIME_LABEL_PATTERN.match(label):
        return INFINITY_PATTERN.match(label) is not None
    return not split_duration(label) or classify_header(label) is ColumnKind.CURVE_SUMMARY


def remove_non_replicate_rows(table: RawTable, label_headers: list[str]) -> RawTable:
    """Remove the unnumbered rows from among numbered replicates in the columns `label_headers`.

    Such a row is a statistic or a limit, in any language.
    """
    for header in label_headers:
        codes, labels = ColumnParser(table).factorize_column(header)
        replicate_count = sum(bool(label.replicate) and not label.product for label in split_replicate_labels(labels))
        can_list_replicates = classify_header(header) is ColumnKind.REPLICATE or header == label_headers[-1]
        if can_list_replicates and replicate_count >= max(MIN_REPLICATE_LABEL_COUNT, len(labels) / 2):
            # The number in "Mean (n = 6)" does not count.
            is_unnumbered = [not re.search(r"\d", re.sub(r"\(.*\)", "", label)) for label in labels]
            table = _remove_labeled_rows(table, codes, labels, is_unnumbered)
    return table


def remove_limit_rows(table: RawTable, label_headers: list[str]) -> RawTable:
    """Remove the rows that one of the columns `label_headers` names as a limit of the specification."""
    for header in label_headers:
        codes, labels = ColumnParser(table).factorize_column(header)
        if len(labels) > 1 and classify_header(header) is not ColumnKind.REMARK:
            table = _remove_labeled_rows(
                table, codes, labels, [bool(_LIMIT_PATTERN.fullmatch(text)) for text in labels]
            )
    return table


def _remove_labeled_rows(table: RawTable, codes: IntArray, labels: list[str], is_removed: list[bool]) -> RawTable:
    """Remove the rows whose entry of `labels` is flagged in `is_removed`. `codes` has each row's label index, or -1."""
    if not any(is_removed):
        return table
    is_removed_row = np.array([*is_removed, False])[codes]
    note = f"Skipped the rows {format_names(compress(labels, is_removed))}, which are not readings at a time point."
    return table.select_rows(~is_removed_row).with_notes(note)
