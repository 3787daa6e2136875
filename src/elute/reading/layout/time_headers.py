"""Detection of the wide layout that has a column for each time: "Vessel | 5 min | 10 min"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elute.core.exceptions import InvalidParameterError
from elute.core.messages import format_names
from elute.core.units import TIME_UNIT_PATTERN, find_time_unit
from elute.data.header_patterns import POST_MANUFACTURE_KINDS, ColumnKind, classify_header
from elute.reading.layout.wide_columns import (
    MIN_CURVE_TREND,
    HeaderTime,
    ReadingColumn,
    compute_trend,
    get_distinct_texts,
    has_readings,
)
from elute.reading.parsing.cells import ANNOTATED_VALUE_PATTERN, NO_READING_PATTERN
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import ColumnLabel, infer_quantity_header, parse_column_label, parse_time_label

MIN_TIME_COUNT = 2
# Heuristic: two columns such as "Release at 2 h" and "Release at 8 h" are scalar targets rather than a curve.
MIN_TIME_COUNT_WITH_QUANTITY = 3
# Heuristic: more numeric headers than this, with no mention of time, are the bands of a spectrum.
MAX_UNLABELED_TIME_COUNT = 300

# The percentages for which the time to release is commonly reported, as in "T50".
_REPORTED_RELEASE_PERCENTAGES = {10, 25, 50, 75, 80, 85, 90, 95}
# Prefixes that denote a time, as in "t.30" and "Q45". "T50" and "X1" have other meanings too.
_TIME_PREFIXES = {"t.", "t ", "t=", "q"}
_CODED_FACTOR_PREFIXES = {"x", "x ", "x."}
# A header that counts the sampling times: "X1", "Time point 2", "3".
_ORDINAL_HEADER_PATTERN = re.compile(r"(?P<stem>\D*?)[ _.#-]*(?P<number>\d+)(?: ?\(?%\)?)?")
_SHORT_CLOCK_TIME_PATTERN = re.compile(r"(\d+):([0-5]\d)")
_CODED_FACTOR_PATTERN = re.compile(r"(?i)x[ .]?(\d+)")
_TIME_WORD_PATTERN = re.compile(r"(?i)\btimes?\b")
# The words that belong to the time in "F1 release at (min)".
_TIME_QUALIFIER_PATTERN = re.compile(rf"(?i)\((?:{TIME_UNIT_PATTERN})\)|\bat\b")


@dataclass(frozen=True, kw_only=True)
class _Candidate:
    """A column whose header could state a time.

    Attributes
    ----------
    column
        The column, read in that way.
    time
        The time in its header.
    prefix
        The letter prefix of that time, such as "t.".
    has_time_heading
        Whether the other header row says that the number is a time.
    """

    column: ReadingColumn
    time: HeaderTime
    prefix: str
    has_time_heading: bool


def detect_time_headers(
    columns: ColumnParser, free_headers: list[str], *, has_time_header: bool
) -> list[ReadingColumn]:
    """Return the columns among `free_headers` whose headers are times, or an empty list for another layout.

    `has_time_header` says whether some other header names time, as the corner cell of such a table often does.
    """
    if clock_columns := _detect_clock_headers(columns, free_headers, has_time_header=has_time_header):
        return clock_columns
    candidates = [candidate for header in free_headers if (candidate := _parse_candidate(columns, header))]
    candidates = _remove_time_summaries(candidates)
    if not _has_enough_times(candidates) or _is_scalar_table(columns, candidates):
        return []
    if _has_explicit_times(columns, candidates, has_time_header) or _has_implicit_times(columns, candidates):
        return [candidate.column for candidate in candidates]
    return []


def assign_header_times(columns: ColumnParser, free_headers: list[str], times: Sequence[float]) -> list[ReadingColumn]:
    """Assign `times`, in order, to the columns among `free_headers` that are numbered consecutively, as "X1" to "X3".

    Returns an empty list for a table that has a column of times or a time with a unit in a header, since it may be one
    of several files. Raises `InvalidParameterError` unless exactly one series of headers has the length of `times`.
    """
    if _has_time_column(columns) or any(label.unit for label in map(parse_time_label, free_headers) if label):
        return []
    header_by_number_by_stem: dict[str, dict[int, str]] = defaultdict(dict)
    for header in free_headers:
        match = _ORDINAL_HEADER_PATTERN.fullmatch(header)
        if match and has_readings(columns, header):
            header_by_number_by_stem[match["stem"].casefold()][int(match["number"])] = header
    all_series = [
        [header_by_number[number] for number in sorted(header_by_number)]
        for header_by_number in header_by_number_by_stem.values()
        if max(header_by_number) - min(header_by_number) + 1 == len(header_by_number)
    ]
    matching_series = [series for series in all_series if len(series) == len(times)]
    if len(matching_series) != 1:
        numbered_headers = [header for series in all_series for header in series]
        raise InvalidParameterError(
            parameter="header_times",
            value=list(times),
            requirement="one time for each of the consecutively numbered columns",
            remedy=f"{columns.table.name} has {format_names(numbered_headers) or 'none'}.",
        )
    return [
        ReadingColumn(
            header=header,
            label=ColumnLabel(name=""),
            quantity=infer_quantity_header(header),
            time=HeaderTime(value=float(time), unit=None),
        )
        for header, time in zip(matching_series[0], times, strict=True)
    ]


def _detect_clock_headers(
    columns: ColumnParser, free_headers: list[str], *, has_time_header: bool
) -> list[ReadingColumn]:
    """Return the columns among `free_headers` whose headers are clock times such as "0:15", and not ratios."""
    reading_columns = []
    for header in free_headers:
        upper, lower = columns.table.header_parts[header]
        if ":" in lower and (match := _SHORT_CLOCK_TIME_PATTERN.fullmatch(lower)):
            label = parse_column_label("" if classify_header(upper) is ColumnKind.TIME else upper)
            time = HeaderTime(value=int(match[1]) + int(match[2]) / 60, unit=None, clock_text=lower)
            reading_columns.append(
                ReadingColumn(header=header, label=label, quantity=infer_quantity_header(upper), time=time)
            )
    if len(reading_columns) < MIN_TIME_COUNT or _has_time_column(columns):
        return []
    # No ratio has a leading zero in either part.
    has_leading_zero = any(re.search(r"(?<!\d)0\d?(?:$|:)", column.header) for column in reading_columns)
    return reading_columns if has_time_header or has_leading_zero else []


def _parse_candidate(columns: ColumnParser, header: str) -> _Candidate | None:
    """Parse the time in either header row of the column `header`; None unless it has one, and readings or no cells."""
    upper, lower = columns.table.header_parts[header]
    # A time can be above its vessels, or below "Time (min)" or a product.
    time_label = parse_time_label(upper)
    other_text = lower
    if time_label is None:
        time_label = parse_time_label(lower)
        other_text = upper
    if time_label is None:
        return None
    if not has_readings(columns, header) and not all(map(_is_missing_reading, get_distinct_texts(columns, header))):
        return None

    has_time_heading = classify_header(other_text) is ColumnKind.TIME or bool(_TIME_WORD_PATTERN.search(other_text))
    unit = time_label.unit
    if unit is None and (has_time_heading or infer_quantity_header(other_text)):
        unit = find_time_unit(other_text)
    time = HeaderTime(value=time_label.value, unit=unit)
    label_text = "" if has_time_heading else _TIME_QUALIFIER_PATTERN.sub("", other_text)
    column = ReadingColumn(
        header=header,
        label=parse_column_label(label_text),
        quantity=infer_quantity_header(f"{lower} {upper}"),
        time=time,
    )
    return _Candidate(column=column, time=time, prefix=time_label.prefix, has_time_heading=has_time_heading)


def _is_missing_reading(text: str) -> bool:
    return bool(NO_READING_PATTERN.fullmatch(text) or ANNOTATED_VALUE_PATTERN.fullmatch(text))


def _has_time_column(columns: ColumnParser) -> bool:
    headers = columns.table.headers
    return any(classify_header(header) is ColumnKind.TIME and columns.has_times(header) for header in headers)


def _has_enough_times(candidates: list[_Candidate]) -> bool:
    has_quantity = any(candidate.column.quantity for candidate in candidates)
    min_time_count = MIN_TIME_COUNT_WITH_QUANTITY if has_quantity else MIN_TIME_COUNT
    return len({candidate.time.value for candidate in candidates}) >= min_time_count


def _is_scalar_table(columns: ColumnParser, candidates: list[_Candidate]) -> bool:
    """Return whether the user chose the release at one time as a target, or `candidates` are sizes such as "D50"."""
    candidate_headers = {candidate.column.header for candidate in candidates}
    has_chosen_time = any(
        classify_header(header) is ColumnKind.RELEASE and parse_time_label(header)
        for header in columns.table.headers
        if header not in candidate_headers
    )
    return has_chosen_time or all(classify_header(header) in POST_MANUFACTURE_KINDS for header in candidate_headers)


def _has_explicit_times(columns: ColumnParser, candidates: list[_Candidate], has_time_header: bool) -> bool:
    """Return whether a unit, a prefix, a header or the title states that the numbers in `candidates` are times."""
    if all(candidate.time.unit for candidate in candidates):
        return True
    mentions_time = (
        has_time_header
        or any(candidate.has_time_heading or candidate.prefix in _TIME_PREFIXES for candidate in candidates)
        or _TIME_WORD_PATTERN.search(columns.table.title) is not None
    )
    return mentions_time and not _is_coded_design(columns, candidates)


def _has_implicit_times(columns: ColumnParser, candidates: list[_Candidate]) -> bool:
    """Return whether the readings increase with the numbers in `candidates`, and those have no other known meaning."""
    if len(candidates) > MAX_UNLABELED_TIME_COUNT or _is_coded_design(columns, candidates):
        return False
    sorted_candidates = sorted(candidates, key=lambda candidate: candidate.time.value)
    values = np.array([columns.coerce_to_numeric(candidate.column.header) for candidate in sorted_candidates])
    return compute_trend(values) >= MIN_CURVE_TREND


def _is_coded_design(columns: ColumnParser, candidates: list[_Candidate]) -> bool:
    """Return whether `candidates` are among the factors "X1", "X2", … of a design."""
    if not any(candidate.prefix in _CODED_FACTOR_PREFIXES for candidate in candidates):
        return False
    if _has_time_column(columns):
        return True
    numbers = {candidate.time.value for candidate in candidates}
    numbers |= {int(match[1]) for match in map(_CODED_FACTOR_PATTERN.fullmatch, columns.table.headers) if match}
    return numbers == set(range(1, len(numbers) + 1))


def _remove_time_summaries(candidates: list[_Candidate]) -> list[_Candidate]:
    """Return `candidates` without the times to given percentages of release, such as "T50" and "t90 (h)"."""
    other_candidates = [candidate for candidate in candidates if candidate.prefix != "t" or candidate.has_time_heading]
    numbers = {candidate.time.value for candidate in candidates if candidate.prefix == "t"}
    is_summary = numbers <= _REPORTED_RELEASE_PERCENTAGES and (50 in numbers or bool(other_candidates))
    return other_candidates if is_summary else candidates
