"""Detection, from their values, of the columns of a wide table that contain a statistic of the curve before them."""

import re
from dataclasses import replace

import numpy as np

from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.reading.layout.choices import AUTO, CURVES, SPREADS
from elute.reading.layout.wide_columns import ReadingColumn, compute_trend, has_shared_times
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import ColumnLabel, Statistic

# Heuristic: a column that sums to at most this fraction of the curve before it is not a replicate of that curve.
MAX_SPREAD_RATIO = 0.25
# Heuristic: from this fraction on it is a replicate. In between, it may be a large SD or a slow unit.
MIN_REPLICATE_RATIO = 0.5
# Heuristic: sample sizes differ between times only by lost units.
MAX_DISTINCT_SAMPLE_SIZES = 3
# One pair of a large and a small column is no pattern.
MIN_ALTERNATING_PAIR_COUNT = 2

# The headers that Elute and pandas give to a column that has none.
_PLACEHOLDER_NAME_PATTERN = re.compile(r"Column [A-Z]{1,3}|Unnamed: \d+")
_SAMPLE_SIZE_PATTERN = re.compile(r"(?i)(?:^|[ _(])(?:n|count)\)?$")


def mark_spread_columns(
    columns: ColumnParser, reading_columns: list[ReadingColumn], choice: str | None
) -> list[ReadingColumn]:
    """Mark those of `reading_columns` that are an SD or a sample size, although no header word names a spread.

    `choice` is the option `unlabeled`. If it is None, a column that could be a curve too raises `AmbiguousInputError`.
    """
    reading_columns = [
        _with_statistic(column, "other") if index > 0 and _is_sample_size(columns, column) else column
        for index, column in enumerate(reading_columns)
    ]
    if choice == CURVES:
        return reading_columns
    reading_columns = _mark_spread_block(columns, reading_columns, choice)
    marked_columns = [column for run in _split_into_runs(reading_columns) for column in _mark_run(columns, run, choice)]
    return _mark_alternating_spreads(columns, marked_columns, choice)


def _with_statistic(column: ReadingColumn, statistic: Statistic) -> ReadingColumn:
    """Return `column` as a `statistic` without a name, which therefore belongs to the curve before it."""
    return replace(column, label=ColumnLabel(name="", statistic=statistic))


def _is_sample_size(columns: ColumnParser, column: ReadingColumn) -> bool:
    """Return whether `column` is named "N" or "Count", and contains a few positive integers that do not increase."""
    if not _SAMPLE_SIZE_PATTERN.search(column.label.name):
        return False
    values = columns.coerce_to_numeric(column.header)
    counts = values[values > 0]
    return len(set(counts)) <= MAX_DISTINCT_SAMPLE_SIZES and not (counts % 1).any() and compute_trend(counts) <= 0


def _mark_spread_block(
    columns: ColumnParser, reading_columns: list[ReadingColumn], choice: str | None
) -> list[ReadingColumn]:
    """Mark the second half of `reading_columns` as SDs if it repeats the names of the first with small values."""
    curve_count = len(reading_columns) // 2
    curves, repeats = reading_columns[:curve_count], reading_columns[curve_count:]
    labels = [(column.label, column.quantity) for column in reading_columns]
    has_distinct_names = len({curve.label.name for curve in curves if curve.is_curve}) == curve_count > 1
    if not has_distinct_names or labels[:curve_count] != labels[curve_count:]:
        return reading_columns
    pairs = list(zip(repeats, curves, strict=True))
    if not all(has_shared_times(columns, pair) for pair in pairs):
        return reading_columns
    ratio = np.max([_compute_size_ratio(columns, column, curve) for column, curve in pairs])
    if not ratio < MIN_REPLICATE_RATIO:
        return reading_columns
    may_be_curves = ratio > MAX_SPREAD_RATIO or all(_is_increasing(columns, column) for column in repeats)
    if may_be_curves and choice is None:
        raise _build_unlabeled_error(columns, repeats[0], curves[0])
    columns.add_note(f"Read the second set of columns, from '{repeats[0].header}' on, as SDs.")
    return [
        *curves,
        *(replace(column, label=replace(column.label, statistic="sd"), time=curve.time) for column, curve in pairs),
    ]


def _split_into_runs(reading_columns: list[ReadingColumn]) -> list[list[ReadingColumn]]:
    """Split `reading_columns` into runs, each a curve and the columns after it that have no name of their own."""
    runs: list[list[ReadingColumn]] = []
    for column in reading_columns:
        if runs and _is_unlabeled_successor(runs[-1][0], column):
            runs[-1].append(column)
        else:
            runs.append([column])
    return runs


def _is_unlabeled_successor(curve: ReadingColumn, column: ReadingColumn) -> bool:
    """Return whether the header of `column` is empty, or only repeats that of `curve`."""
    if not curve.is_curve or column.label.statistic or column.time != curve.time:
        return False
    if column.quantity not in (None, curve.quantity):
        return False
    name = column.label.name
    # pandas renames the second "F1" to "F1.1".
    return name in ("", curve.label.name, f"{curve.label.name}.1") or bool(_PLACEHOLDER_NAME_PATTERN.fullmatch(name))


def _mark_run(columns: ColumnParser, run: list[ReadingColumn], choice: str | None) -> list[ReadingColumn]:
    """Mark the columns of `run` that are too small to be replicates of its first."""
    curve, *successors = run
    ratios = [_compute_size_ratio(columns, column, curve) for column in successors]
    is_small = [ratio < MIN_REPLICATE_RATIO for ratio in ratios]
    if choice == SPREADS and len(successors) == 1:
        is_small = [True]
    if not any(is_small):
        return run
    first_index = is_small.index(True)
    first_column = successors[first_index]
    # A small column among replicates may be a failed unit, whose readings would increase.
    is_beside_replicates = not all(is_small)
    may_be_curve = ratios[first_index] > MAX_SPREAD_RATIO or (
        is_beside_replicates and _is_increasing(columns, first_column)
    )
    if may_be_curve and choice is None:
        raise _build_unlabeled_error(columns, first_column, curve)
    if may_be_curve and choice == AUTO and _is_increasing(columns, first_column):
        columns.add_note(f"Read '{first_column.header}' as a replicate of '{curve.header}', although it is far lower.")
        return run

    marked_columns = [curve]
    for index, column in enumerate(successors):
        if is_small[index] and index == 0 and not is_beside_replicates:
            columns.add_note(f"Read the unlabeled column after '{curve.header}' as its SD.")
            column = _with_statistic(column, "sd")
        elif is_small[index]:
            column = _with_statistic(column, "other")
        marked_columns.append(column)
    return marked_columns


def _mark_alternating_spreads(
    columns: ColumnParser, reading_columns: list[ReadingColumn], choice: str | None
) -> list[ReadingColumn]:
    """Mark every second of `reading_columns` as an SD if all of those are small, as in "F1, s1, F2, s2"."""
    curves = reading_columns[::2]
    successors = reading_columns[1::2]
    if len(curves) != len(successors) or any(column.label.statistic for column in successors):
        return reading_columns
    if len(curves) < MIN_ALTERNATING_PAIR_COUNT and choice != SPREADS:
        return reading_columns
    for curve, column in zip(curves, successors, strict=True):
        has_other_quantity = column.quantity not in (None, curve.quantity)
        is_small = _compute_size_ratio(columns, column, curve) <= MAX_SPREAD_RATIO
        if not curve.is_curve or column.time != curve.time or has_other_quantity or not is_small:
            return reading_columns
    if choice != SPREADS:
        has_one_name = len({column.label.name for column in successors}) == 1
        is_increasing = all(_is_increasing(columns, column) for column in successors)
        if is_increasing and not has_one_name:
            return reading_columns
        if choice is None and (is_increasing or not has_one_name):
            raise _build_unlabeled_error(columns, successors[0], curves[0])
        if not has_one_name:
            columns.add_note(f"Read '{successors[0].header}' as a curve, although it may be an SD.")
            return reading_columns
    columns.add_note(f"Read '{successors[0].header}' and every second column after it as SDs.")
    return [_with_statistic(column, "sd") if index % 2 else column for index, column in enumerate(reading_columns)]


def _compute_size_ratio(columns: ColumnParser, column: ReadingColumn, curve: ReadingColumn) -> float:
    """Return the sum of `column` over that of `curve`, in the rows that have both; NaN if it cannot be a spread."""
    values = columns.coerce_to_numeric(column.header)
    curve_values = columns.coerce_to_numeric(curve.header)
    has_both = ~np.isnan(values + curve_values)
    curve_sum = np.abs(curve_values[has_both]).sum()
    if not curve_sum or (values < 0).any():
        return np.nan
    return float(values[has_both].sum() / curve_sum)


def _is_increasing(columns: ColumnParser, column: ReadingColumn) -> bool:
    """Return whether `column` increases, and never decreases except where the time does."""
    values = columns.coerce_to_numeric(column.header)
    is_known = ~np.isnan(values)
    is_new_curve = np.diff(columns.coerce_to_numeric(str(column.time))[is_known]) <= 0
    steps = np.diff(values[is_known])[~is_new_curve]
    return bool((steps >= 0).all() and steps.any())


def _build_unlabeled_error(columns: ColumnParser, column: ReadingColumn, curve: ReadingColumn) -> AmbiguousInputError:
    """Build the error that asks whether `column` is the SD of `curve`."""
    location = columns.table.format_cell_address(0, column.header)
    return AmbiguousInputError(
        f"The values from {location} down are {_compute_size_ratio(columns, column, curve):.0%} of those under "
        f"'{curve.header}', and the header does not say whether they are a statistic.",
        location=location,
        interpretations=[
            Interpretation(description="standard deviations", options={"unlabeled": SPREADS}),
            Interpretation(description="measured curves", options={"unlabeled": CURVES}),
        ],
    )
