"""Detection of the wide layout that has a column for each curve: "Time | F1 | F2"."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows, forward_fill_codes
from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    is_factor_header,
    is_prediction_header,
)
from elute.reading.layout.auxiliary_columns import mark_auxiliary_columns
from elute.reading.layout.choices import LayoutChoices
from elute.reading.layout.numbered_columns import mark_numbered_products
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.spread_columns import mark_spread_columns
from elute.reading.layout.wide_columns import (
    BATCH_OUTCOME_KINDS,
    MIN_CURVE_TREND,
    ReadingColumn,
    compute_trend,
    get_distinct_texts,
    get_row_codes,
    has_readings,
)
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import (
    ColumnLabel,
    infer_quantity_header,
    parse_column_label,
    parse_time_label,
    split_replicate_labels,
)
from elute.reading.parsing.sentinels import reject_sentinels

# Heuristic: below this fraction of distinct (group, time) pairs among the rows, times repeat by design, not by error.
MIN_DISTINCT_TIME_FRACTION = 0.9
# Heuristic: slope of a column's ranks on the ranks of time, above which the column is a curve, not a descriptor.
MIN_RANK_SLOPE = 0.4
# Heuristic: a numeric "Medium" with more distinct values is a curve, as between "Fast" and "Slow", not a pH.
MAX_MEDIUM_COUNT = 3
# Heuristic: each level of a factor spans a curve of at least this many rows, whereas readings rarely repeat.
MIN_ROWS_PER_FACTOR_LEVEL = 3
# Heuristic: a standard deviation is at most this fraction of the maximum of the readings that it describes.
MAX_RELATIVE_SPREAD = 0.5

# A column is compared with the statistics of at least this many replicates.
MIN_REPLICATE_COUNT = 3
# The tolerances allow for a statistic that is rounded to one decimal, and computed from unrounded readings.
STATISTIC_ABSOLUTE_TOLERANCE = 0.051
STATISTIC_RELATIVE_TOLERANCE = 0.002
# Heuristic: a statistic matches in over this fraction of the rows; the rest may be empty or mistyped.
MIN_STATISTIC_MATCH_FRACTION = 0.7
# Readings up to this are fractions, for which the absolute tolerance would accept unrelated curves.
MAX_FRACTIONAL_READING = 1.2

# Columns computed for kinetic plots or f2, and limits: "√t", "log %", "Diff", "R − T", "Spec".
_DERIVED_HEADER_PATTERN = re.compile(
    r"(?i)√|sqrt|\broot\b|\blog|\bln\b|^diff|^f[12] (?:value|factor)|\blimit|^spec"
    r"|^[(|]?[rt]t? ?[-−] ?[rt]t?[)|]? ?(?:\^?[2²])?$"
)
# GraphPad Prism's header of a replicate: "A:Y1" is the first of data set A.
_PRISM_REPLICATE_PATTERN = re.compile(r"(?P<data_set>[A-Z]{1,2}):Y(?P<number>\d+)")
# A word for the mean inside a code: "PCL_AVG_S1".
_INFIX_MEAN_PATTERN = re.compile(r"(?i)[^\W_]+[_-](?:[^\W_]+[_-])*(?:mean|average|avg|ave)(?:[_-][^\W_]+)+")
_CONTROL_PATTERN = re.compile(r"(?i)(?:working |ref\w* )?(?:standard|std\.?)(?: ?\d)?|(?:actual|real) time\b.*")
_MINIMUM_PATTERN = re.compile(r"(?i)(.*?)[ _]min")
_SETTING_ROLES = (AssayRole.DILUTION, AssayRole.WITHDRAWN, AssayRole.REPLACED, AssayRole.VOLUME, AssayRole.DOSE)


def is_derived_header(header: str) -> bool:
    """Return whether `header` names a limit or a transformation of the readings, such as "√t"."""
    return _DERIVED_HEADER_PATTERN.search(header) is not None


def detect_curve_columns(
    columns: ColumnParser,
    free_headers: list[str],
    time_headers: list[str],
    *,
    allow_multiple_targets: bool,
    choices: LayoutChoices,
) -> list[ReadingColumn]:
    """Return the columns among `free_headers` that are curves or their statistics, or an empty list for another layout.

    Each column takes its times from the nearest of `time_headers` to its left, or else from the first. With
    `allow_multiple_targets`, "Drug A release" and "Drug B release" beside a column of names are targets, not curves.
    `choices` has the user's interpretation of numbered names and unlabeled columns.
    """
    table = columns.table
    time_headers = [header for header in time_headers if columns.has_times(header)]
    if not time_headers:
        return []
    label_headers = _find_label_headers(columns, time_headers)
    label_codes = [forward_fill_codes(get_row_codes(columns, header)) for header in label_headers]
    group_codes = factorize_rows(label_codes, len(table.frame))
    numeric_headers = [
        header
        for header in table.headers
        if header not in time_headers and header not in label_headers and has_readings(columns, header)
    ]
    if _is_batch_table(columns, numeric_headers, group_codes):
        return []

    curve_headers = [
        header for header in numeric_headers if header in free_headers and _can_be_curve(columns, header, group_codes)
    ]
    reading_columns = _exclude_controls(_build_reading_columns(columns, curve_headers, time_headers))
    curves = [column for column in reading_columns if column.is_curve]
    if len(curves) < 2:
        return reading_columns if curves and not label_headers and _has_unrecognized_statistic(reading_columns) else []
    if _is_long_table(columns, curves, group_codes, allow_multiple_targets):
        return []
    for curve in curves:
        reject_sentinels(columns, curve.header, str(curve.time))
    reading_columns = _mark_minima(_restore_infix_means(columns, reading_columns))
    reading_columns = _mark_computed_statistics(columns, mark_auxiliary_columns(columns, reading_columns))
    reading_columns = mark_spread_columns(columns, reading_columns, choices.unlabeled)
    return mark_numbered_products(columns, _remove_shared_heading(table, reading_columns), choices.numbered)


def _exclude_controls(reading_columns: list[ReadingColumn]) -> list[ReadingColumn]:
    """Beside unnamed vessels, mark a standard or the actual time as no curve, and leave a blank as a column."""
    labels = split_replicate_labels([column.label.name for column in reading_columns])
    if not any(label.replicate and not label.product for label in labels):
        return reading_columns
    return [
        replace(column, label=replace(column.label, statistic="other"))
        if _CONTROL_PATTERN.fullmatch(column.label.name)
        else column
        for column in reading_columns
        if classify_assay_header(column.header) is not AssayRole.BLANK
    ]


def _has_unrecognized_statistic(reading_columns: list[ReadingColumn]) -> bool:
    """Return whether one of `reading_columns` is a statistic, such as "±", that a long table would take as readings."""
    return any(not column.is_curve and classify_header(column.header) is ColumnKind.OTHER for column in reading_columns)


def _restore_infix_means(columns: ColumnParser, reading_columns: list[ReadingColumn]) -> list[ReadingColumn]:
    """Keep "AVG" in a name such as "PCL_AVG_S1", unless `reading_columns` has a named statistic to match."""
    has_named_statistic = any(not column.is_curve and column.label.name for column in reading_columns)
    restored_columns = []
    for column in reading_columns:
        _, lower = columns.table.header_parts[column.header]
        match = _INFIX_MEAN_PATTERN.search(lower)
        # Removal of the word leaves a space between two separators.
        if match and not has_named_statistic and re.search(r"[_-] [_-]", column.label.name):
            column = replace(column, label=replace(column.label, name=match[0]))
        restored_columns.append(column)
    return restored_columns


def _mark_minima(reading_columns: list[ReadingColumn]) -> list[ReadingColumn]:
    """Mark each of `reading_columns` such as "Lot 2 Min" as a statistic, and not minutes, if its maximum is present."""
    statistic_names = {column.label.name.casefold() for column in reading_columns if column.label.statistic == "other"}
    return [
        replace(column, label=replace(column.label, statistic="other"))
        if (match := _MINIMUM_PATTERN.fullmatch(column.label.name)) and match[1].casefold() in statistic_names
        else column
        for column in reading_columns
    ]


def _find_label_headers(columns: ColumnParser, time_headers: list[str]) -> list[str]:
    """Return the headers of the columns that divide the rows into groups, such as products or media."""
    row_count = len(columns.table.frame)
    return [
        header
        for header in columns.table.headers
        if header not in time_headers
        and classify_header(header) is not ColumnKind.REMARK
        and _is_label_column(columns, header)
        and get_row_codes(columns, header).max() < row_count - 1
    ]


def _is_label_column(columns: ColumnParser, header: str) -> bool:
    """Return whether the column `header` contains text, the levels of a factor, or integers that are names."""
    if not has_readings(columns, header):
        return True
    if is_factor_header(header):
        return MIN_ROWS_PER_FACTOR_LEVEL * len(get_distinct_texts(columns, header)) <= len(columns.table.frame)
    kind = classify_header(header)
    is_condition = kind is ColumnKind.CONDITION and _is_setting_column(columns, header)
    if not is_condition and kind not in (*NAME_KINDS, ColumnKind.REPLICATE):
        return False
    _, lower = columns.table.header_parts[header]
    has_only_integers = not np.nansum(columns.coerce_to_numeric(header) % 1)
    return has_only_integers and lower != ""


def _is_setting_column(columns: ColumnParser, header: str) -> bool:
    """Return whether the column `header` contains a setting of the assay or a condition of the test."""
    if classify_assay_header(header) in _SETTING_ROLES:
        return True
    is_product = header.casefold() == "medium" and len(get_distinct_texts(columns, header)) > MAX_MEDIUM_COUNT
    return classify_header(header) is ColumnKind.CONDITION and not is_product


def _is_constant_within_groups(values: FloatArray, group_codes: IntArray) -> bool:
    """Return whether each group has one distinct number among `values`, ignoring NaN. False if all are NaN."""
    is_known = ~np.isnan(values)
    pair_codes = factorize_rows([group_codes[is_known], values[is_known]], is_known.sum())
    return bool(pair_codes.max(initial=0) < len(np.unique(group_codes[is_known])))


def _is_batch_table(columns: ColumnParser, numeric_headers: list[str], group_codes: IntArray) -> bool:
    """Return whether an outcome such as size varies within a group, so that rows are batches and time is a setting."""
    return any(
        classify_header(header) in BATCH_OUTCOME_KINDS
        and not _is_constant_within_groups(columns.coerce_to_numeric(header), group_codes)
        and not parse_time_label(header)
        for header in numeric_headers
    )


def _can_be_curve(columns: ColumnParser, header: str, group_codes: IntArray) -> bool:
    """Return whether the numeric column `header` is neither a descriptor of the groups, a setting nor derived."""
    values = columns.coerce_to_numeric(header)
    known_values = values[~np.isnan(values)]
    is_descriptor = (
        group_codes.max() > 0
        and len(known_values) > len(values) / 2
        and known_values.any()
        and _is_constant_within_groups(values, group_codes)
    )
    return not (
        is_descriptor
        or _is_setting_column(columns, header)
        or is_derived_header(header)
        or is_prediction_header(header)
    )


def _build_reading_columns(columns: ColumnParser, headers: list[str], time_headers: list[str]) -> list[ReadingColumn]:
    """Parse each of `headers` and assign it one of `time_headers`, omitting a leading column of serial numbers."""
    column_indices = {header: index for index, header in enumerate(columns.table.headers)}
    reading_columns: list[ReadingColumn] = []
    for header in headers:
        # `time_headers` is in the order of the table.
        preceding_time_headers = [time for time in time_headers if column_indices[time] < column_indices[header]]
        if not preceding_time_headers and (np.diff(columns.coerce_to_numeric(header)) == 1).all():
            continue
        time_header = preceding_time_headers[-1] if preceding_time_headers else time_headers[0]
        reading_columns.append(_parse_reading_column(columns, header, time_header, reading_columns))
    return reading_columns


def _parse_reading_column(
    columns: ColumnParser, header: str, time_header: str, preceding_columns: Sequence[ReadingColumn]
) -> ReadingColumn:
    """Parse the header rows of the column `header`. It could be a statistic of one of `preceding_columns`."""
    upper, lower = columns.table.header_parts[header]
    if classify_header(upper) is ColumnKind.TIME or upper == lower:
        upper = ""
    if prism_match := _PRISM_REPLICATE_PATTERN.fullmatch(lower):
        upper = upper or prism_match["data_set"]
        lower = f"rep {prism_match['number']}"
    is_unit_below_name = bool(upper) and lower in ("%", "mg", "µg")
    text = f"{upper} ({lower})" if is_unit_below_name else " ".join(filter(None, (upper, lower)))
    label = parse_column_label(text)
    is_ambiguous = label.statistic in ("sd", "other") and re.search("SD|CV", lower)
    if is_ambiguous and _is_product_abbreviation(columns, header, label, preceding_columns, has_heading=bool(upper)):
        label = ColumnLabel(name=lower)
    elif label.statistic == "sd" and upper and preceding_columns and not parse_column_label(lower).name:
        # Under a heading that spans several products, a bare "SD" belongs to the curve before it.
        previous = preceding_columns[-1]
        if previous.is_curve and columns.table.header_parts[previous.header][0] == upper:
            label = replace(label, name=previous.label.name)
    return ReadingColumn(header=header, label=label, quantity=infer_quantity_header(text), time=time_header)


def _is_product_abbreviation(
    columns: ColumnParser,
    header: str,
    label: ColumnLabel,
    preceding_columns: Sequence[ReadingColumn],
    *,
    has_heading: bool,
) -> bool:
    """Return whether "SD" or "CV" in `header` is a product, such as a solid dispersion or carvedilol.

    A statistic is small, and follows the column of the same name among `preceding_columns`.
    """
    values = columns.coerce_to_numeric(header)
    name = label.name.casefold()
    same_name_columns = [column for column in preceding_columns if column.label.name.casefold().startswith(name)]
    if not same_name_columns:
        return bool(name) and not has_heading and compute_trend(values) > MIN_CURVE_TREND
    max_spread = MAX_RELATIVE_SPREAD * np.nanmax(columns.coerce_to_numeric(same_name_columns[-1].header), initial=0)
    return label.statistic == "sd" and bool(np.nanmax(values, initial=0) > max_spread > 0)


def _is_long_table(
    columns: ColumnParser, curves: list[ReadingColumn], group_codes: IntArray, allow_multiple_targets: bool
) -> bool:
    """Return whether `curves` are really the quantities, targets or descriptors of a long table."""
    names = [curve.label.name for curve in curves]
    has_distinct_quantities = len({curve.quantity for curve in curves}) == len(curves)
    if len(set(names)) == 1 and has_distinct_quantities:
        return True
    has_multiple_targets = (
        allow_multiple_targets
        and group_codes.max() > 0
        and all(classify_header(curve.header) is ColumnKind.RELEASE for curve in curves)
        and not any(label.replicate for label in split_replicate_labels(names))
    )
    if has_multiple_targets:
        return True
    # Times repeat both in a wide table with replicates in rows and in a long table with numeric descriptors.
    time_header = str(curves[0].time)
    return _has_repeated_times(columns, time_header, group_codes) and not _is_increasing(columns, curves, time_header)


def _has_repeated_times(columns: ColumnParser, time_header: str, group_codes: IntArray) -> bool:
    time_codes = get_row_codes(columns, time_header)
    has_time = time_codes >= 0
    pair_count = factorize_rows([group_codes[has_time], time_codes[has_time]], has_time.sum()).max() + 1
    return bool(pair_count < MIN_DISTINCT_TIME_FRACTION * has_time.sum())


def _is_increasing(columns: ColumnParser, curves: list[ReadingColumn], time_header: str) -> bool:
    """Return whether most of `curves` increase with the column `time_header`."""
    time_ranks = pd.Series(columns.coerce_to_numeric(time_header)).rank()
    min_covariance = MIN_RANK_SLOPE * time_ranks.var()
    increasing_count = sum(
        pd.Series(columns.coerce_to_numeric(curve.header)).rank().cov(time_ranks, min_periods=2) > min_covariance
        for curve in curves
    )
    return bool(increasing_count > len(curves) / 2)


def _mark_computed_statistics(columns: ColumnParser, reading_columns: list[ReadingColumn]) -> list[ReadingColumn]:
    """Mark those of `reading_columns` that equal a statistic of the last run of replicates, whatever their header."""
    replicate_labels = split_replicate_labels([column.label.name for column in reading_columns])
    marked_columns = []
    replicate_values: list[FloatArray] = []
    is_in_run = False
    for column, replicate_label in zip(reading_columns, replicate_labels, strict=True):
        values = columns.coerce_to_numeric(column.header)
        if replicate_label.replicate:
            replicate_values = [*replicate_values, values] if is_in_run else [values]
        elif not column.label.statistic and _is_statistic_of(values, replicate_values):
            column = replace(column, label=replace(column.label, statistic="other"))
        is_in_run = bool(replicate_label.replicate)
        marked_columns.append(column)
    return marked_columns


def _is_statistic_of(values: FloatArray, replicate_values: list[FloatArray]) -> bool:
    """Return whether `values` is the mean, SD, RSD, minimum or maximum of `replicate_values` in most rows."""
    if len(replicate_values) < MIN_REPLICATE_COUNT:
        return False
    replicates = pd.DataFrame(replicate_values)
    mean = replicates.mean()
    standard_deviation = replicates.std()
    statistics = (mean, standard_deviation, 100 * standard_deviation / mean, replicates.min(), replicates.max())
    tolerance = STATISTIC_ABSOLUTE_TOLERANCE + STATISTIC_RELATIVE_TOLERANCE * values
    has_match = any(
        (np.abs(values - statistic) <= tolerance).mean() > MIN_STATISTIC_MATCH_FRACTION for statistic in statistics
    )
    return has_match and bool(np.nanmax(replicate_values) > MAX_FRACTIONAL_READING)


def _remove_shared_heading(table: RawTable, reading_columns: list[ReadingColumn]) -> list[ReadingColumn]:
    """Remove from the names of `reading_columns` a heading that spans all products, since it is a title."""
    headings = [table.header_parts[column.header] for column in reading_columns]
    upper_texts = {upper for upper, _ in headings}
    if len(upper_texts) > 1 or not any(upper_texts):
        return reading_columns
    if any(_PRISM_REPLICATE_PATTERN.fullmatch(lower) for _, lower in headings):
        return reading_columns
    lower_names = [parse_column_label(lower).name for _, lower in headings]
    if not any(label.product for label in split_replicate_labels(lower_names)):
        return reading_columns  # The heading is the product, above its replicates.
    return [
        replace(column, label=replace(column.label, name=name))
        for column, name in zip(reading_columns, lower_names, strict=True)
    ]
