"""Choice of the time column and the release column of a long table."""

import re
from collections.abc import Callable

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_amount_unit,
    is_prediction_header,
)
from elute.reading.layout.curve_columns import is_derived_header
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import RoleOverrides

# Enough for a message to show all headers of a typical table.
MAX_LISTED_HEADERS = 15
# Heuristic: readings have more distinct values than this, for each distinct time; a descriptor has fewer.
MIN_DISTINCT_VALUES_PER_TIME = 0.5

_TRANSFORMED_RELEASE_PATTERN = re.compile(r"(?i)burst|√|sqrt|root|\blog|\bln\b|remain")
_CUMULATIVE_PATTERN = re.compile(r"(?i)cum|cdr|cpr")
_MEAN_PATTERN = re.compile(r"(?i)mean|av")
# Release, and the kinds that a product's name can be mistaken for, such as "F2" and "Reference".
_POSSIBLE_RELEASE_KINDS = (ColumnKind.RELEASE, ColumnKind.OTHER, ColumnKind.CURVE_SUMMARY, ColumnKind.STUDY)
_NON_READING_KINDS = (*NAME_KINDS, ColumnKind.SPREAD, ColumnKind.REPLICATE, ColumnKind.CONDITION)


def find_time_column(columns: ColumnParser, overrides: RoleOverrides) -> str:
    """Return the header of the sampling times in `columns`, which `overrides` may name, or raise `EluteError`."""
    table = columns.table
    headers = list(overrides.time) or [
        header
        for header in table.headers
        if classify_header(header) is ColumnKind.TIME and header not in overrides.ignore
    ]
    if not headers:
        index_advice = " If the index holds the times, name it like 'Time (h)'." if table.is_dataframe else ""
        numbered_count = sum(header[-1:].isdigit() for header in table.headers)
        header_advice = " If each numbered column is a time, list them in `header_times`." if numbered_count > 1 else ""
        raise EluteError(
            f"{table.name} has no column of times among {format_names(table.headers, MAX_LISTED_HEADERS)}, and no "
            f"times across the top. Name the column with `time`.{index_advice}{header_advice}"
        )
    if len(headers) == 1:
        return headers[0]
    # The other columns may be a storage time, which has fewer distinct values, or the same time in another unit.
    valid_headers = filter(columns.has_times, headers)
    header = max(valid_headers, key=lambda name: _count_distinct_values(columns, name), default=headers[0])
    columns.add_note(f"Read '{header}' as the time of the test. `time` chooses another.")
    return header


def find_release_column(columns: ColumnParser, overrides: RoleOverrides) -> str | None:
    """Return the header of the release in `columns`, which `overrides` may name, or None if there is none."""
    try:
        header = require_release_column(columns, overrides, find_time_column(columns, overrides))
    except EluteError:
        return None
    return header if overrides.target or classify_header(header) in _POSSIBLE_RELEASE_KINDS else None


def require_release_column(columns: ColumnParser, overrides: RoleOverrides, time_header: str) -> str:
    """Return the target of `overrides`, or else the one column beside `time_header` that can be release.

    Raises `EluteError` if `columns` has no such column, or several.
    """
    if overrides.target:
        return overrides.target[0]
    table = columns.table
    assigned_headers = (time_header, *overrides.ignore, *overrides.id, *overrides.condition)
    free_headers = [header for header in table.headers if header not in assigned_headers]
    headers = _find_labeled_release_columns(columns, free_headers)
    if not headers:
        _reject_assay_columns(columns, free_headers)
        headers = _find_unlabeled_reading_columns(columns, free_headers, time_header)
    if len(headers) != 1:
        # An invalid time prevents the detection of a wide layout, so its error names the real cause.
        columns.parse_numbers(time_header)
        raise EluteError(
            f"{table.name} has no single column of release among "
            f"{format_names(headers or table.headers, MAX_LISTED_HEADERS)}. Name it with `target`."
        )
    return headers[0]


def _count_distinct_values(columns: ColumnParser, header: str) -> int:
    _, distinct_texts = columns.factorize_column(header)
    return len(distinct_texts)


def _find_labeled_release_columns(columns: ColumnParser, free_headers: list[str]) -> list[str]:
    """Return those of `free_headers` that name release, narrowed by each preference that leaves at least one."""
    headers = [header for header in free_headers if classify_header(header) is ColumnKind.RELEASE]
    preferences: tuple[Callable[[str], object], ...] = (
        columns.has_measurements,
        lambda header: not _TRANSFORMED_RELEASE_PATTERN.search(header),
        lambda header: not has_amount_unit(header),
        _CUMULATIVE_PATTERN.search,
        _MEAN_PATTERN.search,
    )
    for is_preferred in preferences:
        headers = list(filter(is_preferred, headers)) or headers
    return headers


def _reject_assay_columns(columns: ColumnParser, free_headers: list[str]) -> None:
    """Raise `EluteError` if one of `free_headers` names instrument readings or concentrations."""
    assay_headers = [
        header
        for header in free_headers
        if classify_assay_header(header) in (AssayRole.READING, AssayRole.CONCENTRATION)
    ]
    if not assay_headers:
        return
    table = columns.table
    # The user names a column by its header in the source, which reshaping may have replaced.
    candidates = [
        source_header
        for header in free_headers
        if classify_header(header) not in _NON_READING_KINDS and columns.has_measurements(header)
        for source_header in table.factorize_source_headers(header)[1]
    ]
    raise EluteError(
        f"{table.name} holds '{assay_headers[0]}', not cumulative release. `elute.release` calculates that. "
        f"`target` names a column that holds it already, among {format_names(candidates, MAX_LISTED_HEADERS)}."
    )


def _find_unlabeled_reading_columns(columns: ColumnParser, free_headers: list[str], time_header: str) -> list[str]:
    """Return the numeric columns among `free_headers`, preferring those that vary about as much as `time_header`."""
    if any(map(is_prediction_header, columns.table.headers)):
        return []  # Beside predictions, the other numbers are descriptors.
    headers = [
        header
        for header in free_headers
        if classify_header(header) not in _NON_READING_KINDS and columns.has_measurements(header)
    ]
    headers = [header for header in headers if not is_derived_header(header)]
    min_distinct_count = MIN_DISTINCT_VALUES_PER_TIME * _count_distinct_values(columns, time_header)
    return [header for header in headers if _count_distinct_values(columns, header) > min_distinct_count] or headers
