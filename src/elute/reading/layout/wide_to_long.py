"""Choice between the long layout and the two wide ones, and conversion of a wide table to a long one."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from elute.core.notes import MinorNote
from elute.core.units import TIME_UNIT_PATTERN, find_time_unit
from elute.data.header_patterns import AssayRole, ColumnKind, classify_assay_header, classify_header
from elute.reading.layout.choices import PRODUCTS, REPLICATES, LayoutChoices
from elute.reading.layout.concatenation import find_time_header, find_value_header
from elute.reading.layout.curve_columns import detect_curve_columns, is_derived_header
from elute.reading.layout.long_rows import prepare_long_table, remove_serial_column
from elute.reading.layout.melting import melt_table
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.repeated_blocks import label_repeated_blocks, names_dosage_units
from elute.reading.layout.replicate_scatter import MAX_REPLICATE_SCATTER, compute_scatter
from elute.reading.layout.row_filters import (
    remove_infinity_rows,
    remove_limit_rows,
    remove_non_replicate_rows,
    remove_non_time_rows,
)
from elute.reading.layout.time_headers import assign_header_times, detect_time_headers
from elute.reading.layout.wide_columns import MIN_CURVE_TREND, HeaderTime, ReadingColumn, compute_trend
from elute.reading.parsing.cells import match_number
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import is_comparison_name, parse_column_label
from elute.reading.parsing.sentinels import reject_sentinels
from elute.reading.parsing.time_columns import apply_title_time_unit

# Heuristic: headers 1, 2, 3, … are usually vessels, so to be times their trend must win by this margin.
CONSECUTIVE_HEADER_TREND_MARGIN = 0.5

# Words that can remain of a quantity's header without naming a product: "Cumulative amount in mg".
_GENERIC_NAME_PATTERN = re.compile(
    r"(?i)(?:(?:q|c|cum[a-z]*|percent[a-z]*|pct|fraction|amount|total|drug|value|in|[mnuµμ]g|ml)|[\W_])*"
)
_BRACKETED_TIME_UNIT_PATTERN = re.compile(rf"(?i)[(\[](?:{TIME_UNIT_PATTERN})[)\]]")


def convert_to_long(
    table: RawTable,
    assigned_headers: Collection[str],
    time_header: str | None,
    allow_multiple_targets: bool,
    choices: LayoutChoices,
) -> RawTable:
    """Reshape `table` to one row for each reading, if it has a column for each curve or for each time.

    Parameters
    ----------
    table
        A table in any layout.
    assigned_headers
        The columns to which the user assigned a role. They remain columns.
    time_header
        The time column that the user named, or None.
    allow_multiple_targets
        Whether "Drug A release" and "Drug B release" in a long table remain columns.
    choices
        The user's interpretation of numbered names and unlabeled columns.

    Returns
    -------
    Table
        The long table, with notes on what was reshaped or skipped.
    """
    table = _reshape_table(table, assigned_headers, time_header, allow_multiple_targets, choices)
    time_header, value_header = time_header or find_time_header(table), find_value_header(table)
    if time_header in table.headers and value_header is not None:
        # A missing-value code would distort the inference of the unit and the scale.
        reject_sentinels(ColumnParser(table), value_header, time_header)
    return table


def _reshape_table(
    table: RawTable,
    assigned_headers: Collection[str],
    time_header: str | None,
    allow_multiple_targets: bool,
    choices: LayoutChoices,
) -> RawTable:
    if choices.header_times is not None:
        free_headers = [header for header in table.headers if header not in assigned_headers]
        time_point_columns = assign_header_times(ColumnParser(table), free_headers, choices.header_times)
        if time_point_columns:
            return _melt_time_point_columns(table, time_point_columns, free_headers, [], choices)
    time_headers = [
        header
        for header in table.headers
        if header == time_header
        or (
            header not in assigned_headers
            and (is_time_column(table, header) or _has_same_subheading(table, header, time_header))
        )
    ]
    if len(time_headers) == 1:
        table = label_repeated_blocks(table, time_headers[0], choices.blocks)
    if time_headers and any(is_long_value_column(table, header) for header in table.headers):
        return prepare_long_table(remove_infinity_rows(table, time_headers[0]), time_headers[0], assigned_headers)
    time_headers = _remove_test_product_headers(table, time_headers, time_header)
    free_headers = [header for header in table.headers if header not in assigned_headers and header not in time_headers]
    table = remove_non_time_rows(table, time_headers)

    columns = ColumnParser(table)
    time_point_columns = detect_time_headers(columns, free_headers, has_time_header=bool(time_headers))
    if time_point_columns and _is_increasing_along_rows(columns, time_point_columns):
        return _melt_time_point_columns(table, time_point_columns, free_headers, time_headers, choices)
    curve_columns = detect_curve_columns(
        columns, free_headers, time_headers, allow_multiple_targets=allow_multiple_targets, choices=choices
    )
    if time_point_columns and not curve_columns:
        return _melt_time_point_columns(table, time_point_columns, free_headers, time_headers, choices)
    if curve_columns:
        derived_headers = [header for header in free_headers if is_derived_header(header)]
        table = remove_serial_column(table, assigned_headers)
        long_table = melt_table(table, curve_columns, derived_headers)
        long_table = apply_title_time_unit(long_table, find_time_header(long_table))
        return long_table.with_notes(MinorNote("Read each column of readings as a curve."), *columns.notes)
    has_release = bool(time_headers) and find_value_header(table) is not None
    return prepare_long_table(table, time_headers[0], assigned_headers) if has_release else table


def is_time_column(table: RawTable, header: str) -> bool:
    """Return whether `header` names time, or is an unrecognized first header with a bracketed time unit."""
    _, lower = table.header_parts[header]
    if match_number(lower):
        return False  # One of the times below a merged cell "Time".
    kind = classify_header(header)
    if ColumnKind.TIME in (kind, classify_header(lower)):
        return True
    is_unrecognized_first_column = header == table.headers[0] and kind is ColumnKind.OTHER
    return is_unrecognized_first_column and has_bracketed_time_unit(header)


def _has_same_subheading(table: RawTable, header: str, time_header: str | None) -> bool:
    """Return whether `header` has the lower row of `time_header`, as each "X" in pairs of "X" and "Y" does."""
    _, subheading = table.header_parts.get(time_header or "", ("", ""))
    return bool(subheading) and table.header_parts[header][1] == subheading


def has_bracketed_time_unit(header: str) -> bool:
    """Return whether `header` has a unit of time in brackets, as "Incubation (h)" does."""
    return _BRACKETED_TIME_UNIT_PATTERN.search(header) is not None


def is_long_value_column(table: RawTable, header: str) -> bool:
    """Return whether `header` names a measured quantity but no product or statistic, as in a long table."""
    is_assay_value = classify_assay_header(header) in (AssayRole.READING, AssayRole.CONCENTRATION)
    if classify_header(header) is not ColumnKind.RELEASE and not is_assay_value:
        return False
    label = parse_column_label(header)
    _, lower = table.header_parts[header]
    is_repeated = sum(text == lower for _, text in table.header_parts.values()) > 1
    has_product_name = _GENERIC_NAME_PATTERN.fullmatch(label.name) is None
    return not (has_product_name or label.statistic or is_repeated)


def _remove_test_product_headers(table: RawTable, time_headers: list[str], named_header: str | None) -> list[str]:
    """Return `time_headers` without "T", if it is the test product beside a reference "R" and another time column.

    The user's `named_header` is always kept.
    """
    if len(time_headers) < 2:
        return time_headers
    names = {header: parse_column_label(table.header_parts[header][1]).name for header in table.headers}
    remaining_headers = [header for header in time_headers if header == named_header or names[header] != "T"]
    has_reference = any(is_comparison_name(names[header]) for header in table.headers if header not in time_headers)
    return remaining_headers if remaining_headers and has_reference else time_headers


def _is_increasing_along_rows(columns: ColumnParser, time_point_columns: list[ReadingColumn]) -> bool:
    """Return whether `time_point_columns` increase more consistently from left to right than from top to bottom."""
    values = np.array([columns.coerce_to_numeric(column.header) for column in time_point_columns])
    numbers = [column.time.value for column in time_point_columns if isinstance(column.time, HeaderTime)]
    is_consecutive = numbers == list(range(1, len(numbers) + 1))
    margin = CONSECUTIVE_HEADER_TREND_MARGIN if is_consecutive else 0.0
    has_unit_numbers = np.array_equal(columns.coerce_to_numeric(columns.table.headers[0]), np.arange(len(values.T)) + 1)
    if has_unit_numbers and not is_consecutive and len(values.T) < len(values):
        # A few numbered units can be in increasing order by chance.
        return compute_trend(values) >= min(compute_trend(values.T), MIN_CURVE_TREND)
    return compute_trend(values) > compute_trend(values.T) + margin


def _are_rows_numbered_units(
    columns: ColumnParser, header: str, time_point_columns: list[ReadingColumn], choice: str | None
) -> bool:
    """Return whether `header` counts the rows from 1, and `choice` or their scatter says that they are replicates."""
    row_count = len(columns.table.frame)
    if row_count < 2 or not np.array_equal(columns.coerce_to_numeric(header), np.arange(row_count) + 1):
        return False
    if choice in (PRODUCTS, REPLICATES):
        return choice == REPLICATES
    curves = [column for column in time_point_columns if column.is_curve]
    if not curves:
        return False
    values = np.concatenate([columns.coerce_to_numeric(column.header) for column in curves])
    time_codes = np.repeat(np.arange(len(curves)), row_count)
    return bool(compute_scatter(values, time_codes, np.zeros(len(values), int))[0] <= MAX_REPLICATE_SCATTER)


def _melt_time_point_columns(
    table: RawTable,
    time_point_columns: list[ReadingColumn],
    free_headers: list[str],
    time_headers: list[str],
    choices: LayoutChoices,
) -> RawTable:
    """Melt a `table` whose headers are times, dropping the spreads among `free_headers`."""
    reading_headers = {column.header for column in time_point_columns}
    label_headers = [header for header in table.headers if header not in reading_headers]
    table = remove_limit_rows(remove_non_replicate_rows(table, label_headers), label_headers)
    if time_headers and time_headers[0] == table.headers[0]:
        # "Time (min)" in the corner describes the header row; the column below it contains names.
        corner_header = time_headers[0]
        unit = find_time_unit(corner_header)
        # A clock format such as "min:s" says more than its unit.
        unit_statement = corner_header if ":" in corner_header else f"Time in {unit}" if unit else ""
        columns = ColumnParser(table)
        has_units = names_dosage_units(columns, corner_header) or _are_rows_numbered_units(
            columns, corner_header, time_point_columns, choices.numbered
        )
        table = replace(
            table.rename_columns({corner_header: table.get_unique_header("Replicate" if has_units else "Sample")}),
            title=f"{unit_statement}\n{table.title}".strip(),
        )
    spread_headers = [header for header in free_headers if classify_header(header) is ColumnKind.SPREAD]
    long_table = melt_table(table, time_point_columns, spread_headers).with_notes(
        MinorNote("Read times across the top.")
    )
    time_header = find_time_header(long_table)
    return label_repeated_blocks(long_table, time_header, choices.blocks) if time_header else long_table
