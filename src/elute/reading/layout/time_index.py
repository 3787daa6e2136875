"""Detection of times in the index of a DataFrame, and their conversion to numbers."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray, IntArray
from elute.core.units import SECONDS_PER_UNIT
from elute.data.header_patterns import (
    NAME_KINDS,
    POST_MANUFACTURE_KINDS,
    ColumnKind,
    classify_header,
    is_factor_header,
)
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.time_headers import detect_time_headers
from elute.reading.layout.wide_to_long import has_bracketed_time_unit, is_long_value_column, is_time_column
from elute.reading.parsing.columns import ColumnParser

# Any two values are monotonic, so fewer points are no evidence of a curve.
MIN_CURVE_POINT_COUNT = 3
# Heuristic: the rank correlation with time that separates noisy curves from the columns of unrelated rows.
MIN_TIME_CORRELATION = 0.8
# Bounds the cost of that test on a large table.
MAX_TESTED_SERIES = 7
# Heuristic: durations get the longest unit of which they span this many, so 2 h is in min and 3 days in h.
MIN_UNITS_SPANNED = 4

_DURATION_UNITS = ("days", "h", "min", "s")
LABEL_KINDS = (*NAME_KINDS, ColumnKind.REPLICATE)
_NON_CURVE_KINDS = (*POST_MANUFACTURE_KINDS, ColumnKind.LOADING)


class IndexTimes(NamedTuple):
    """The times of an index level as numbers, and their unit if they were durations or timestamps."""

    values: FloatArray
    unit: str | None


def find_time_level(
    index: pd.Index, table: RawTable, time_name: str | None, assigned_names: Collection[str]
) -> int | None:
    """Return the position of the level of `index` that holds times, or None.

    A level whose name says so is time. Any other level is time only if `table` has no other times.

    Parameters
    ----------
    index
        The index of the rows of `table`.
    table
        The columns of the DataFrame.
    time_name
        The time column that the user named or that a model expects, or None.
    assigned_names
        The columns that have a role.
    """
    if time_name is not None and table.find_header(time_name) is not None:
        return None
    names = ["" if name is None else str(name) for name in index.names]
    new_levels = [level for level, name in enumerate(names) if name and table.find_header(name) is None]
    named_levels = [level for level in new_levels if names[level].casefold() == (time_name or "").casefold()]
    named_levels += [level for level in new_levels if classify_header(names[level]) is ColumnKind.TIME]
    if named_levels:
        return named_levels[0]
    if _is_row_numbering(index) or any(is_time_column(table, header) for header in table.headers):
        return None
    for level in reversed(range(index.nlevels)):
        if _is_implicit_time_level(index, level, table, assigned_names):
            return level
    return None


def convert_index_times(index: pd.Index, level: int, table: RawTable, unit: str | None) -> IndexTimes:
    """Convert the durations or timestamps in `level` of `index` to numbers in `unit`, or in a suitable unit if None.

    Timestamps become the time since the first timestamp of their curve, which the labels in `index` and `table` name.
    """
    values = pd.Series(index.get_level_values(level))
    if values.dtype.kind == "M":
        values = values - values.groupby(_factorize_curves(index, level, table)).transform("min")
    seconds = values.dt.total_seconds().to_numpy()
    if unit is None:
        span = np.nanmax(seconds, initial=0)
        unit = next((name for name in _DURATION_UNITS if span >= MIN_UNITS_SPANNED * SECONDS_PER_UNIT[name]), "s")
    return IndexTimes(values=seconds / SECONDS_PER_UNIT[unit], unit=unit)


def _is_row_numbering(index: pd.Index) -> bool:
    """Return whether `index` is an unnamed RangeIndex: the default, or what slicing leaves of it."""
    return isinstance(index, pd.RangeIndex) and index.name is None


def _is_implicit_time_level(index: pd.Index, level: int, table: RawTable, assigned_names: Collection[str]) -> bool:
    """Return whether `level` of `index` holds times, by its type and by how the columns of `table` follow it."""
    values = index.get_level_values(level)
    kind = values.dtype.kind
    if kind == "m":
        return True
    if kind not in "Mfiu":
        return False
    # A name such as "Incubation (h)" states a unit; any other names a quantity that is not time.
    if kind != "M" and values.name is not None and not has_bracketed_time_unit(str(values.name)):
        return False
    if len(values) != len(table.frame):
        return False
    # The cheap tests come first, because every filtered or shuffled table passes through here.
    curve_codes = _factorize_curves(index, level, table)
    may_be_row_numbers = kind in "iu" and values.name is None
    if may_be_row_numbers and not _has_time_steps(values, curve_codes):
        return False
    value_headers = [header for header in table.headers if is_long_value_column(table, header)]
    if not value_headers and any(classify_header(header) in _NON_CURVE_KINDS for header in table.headers):
        return False
    columns = ColumnParser(table)
    series_headers = value_headers or filter(columns.has_measurements, table.headers)
    if not _are_curves(columns, series_headers, pd.Series(values).rank().to_numpy(), curve_codes):
        return False
    if may_be_row_numbers and not _has_only_readings(columns, value_headers, assigned_names):
        return False
    return not _has_time_headers(columns)


def _has_time_headers(columns: ColumnParser) -> bool:
    """Return whether the headers are times. The labels 0, 1, 2, … and 1, 2, 3, … number the curves."""
    headers = columns.table.headers
    if any(headers == [str(number) for number in range(start, start + len(headers))] for start in (0, 1)):
        return False
    if all(upper for upper, _ in columns.table.header_parts.values()):
        return False  # The lower level of (product, vessel) is not time.
    return bool(detect_time_headers(columns, headers, has_time_header=False))


def _has_time_steps(values: pd.Index, curve_codes: IntArray) -> bool:
    """Return whether the integers `values` increase within `curve_codes`, but not consecutively as row numbers do."""
    steps = pd.Series(values).groupby(curve_codes).diff().dropna()
    return not ((steps <= 0).any() or (steps == 1).all())


def _has_only_readings(columns: ColumnParser, value_headers: list[str], assigned_names: Collection[str]) -> bool:
    """Return whether `columns` has no descriptors, unlike a filtered table of formulations.

    A column is taken as a descriptor if it is beside one of `value_headers`, or among `assigned_names`.
    """
    table = columns.table
    if value_headers:
        return len(table.headers) == 1
    if any(table.find_header(name) for name in assigned_names):
        return False
    return all(columns.has_measurements(header) and not is_factor_header(header) for header in table.headers)


def _are_curves(columns: ColumnParser, headers: Iterable[str], time_ranks: FloatArray, curve_codes: IntArray) -> bool:
    """Return whether most of the series in `headers` and `curve_codes` are monotonic in `time_ranks`."""
    correlations = _compute_time_correlations(columns, headers, time_ranks, curve_codes)
    is_monotonic = [correlation >= MIN_TIME_CORRELATION for correlation in islice(correlations, MAX_TESTED_SERIES)]
    return 2 * sum(is_monotonic) > len(is_monotonic)


def _compute_time_correlations(
    columns: ColumnParser, headers: Iterable[str], time_ranks: FloatArray, curve_codes: IntArray
) -> Iterator[float]:
    """Yield the absolute rank correlation with `time_ranks` of each non-constant series; 0 if it is too short."""
    for header in headers:
        points = pd.DataFrame({"time": time_ranks, "value": columns.coerce_to_numeric(header), "curve": curve_codes})
        for _, curve in points.dropna().groupby("curve"):
            if curve["time"].nunique() < MIN_CURVE_POINT_COUNT:
                yield 0.0
            elif curve["value"].nunique() > 1:
                yield abs(curve["time"].rank().corr(curve["value"].rank()))


def _factorize_curves(index: pd.Index, time_level: int, table: RawTable) -> IntArray:
    """Number the curves that the other levels of `index` and the textual or integer labels of `table` distinguish."""
    keys = [index.get_level_values(level).to_numpy() for level in range(index.nlevels) if level != time_level]
    if len(index) == len(table.frame):
        columns = ColumnParser(table)
        is_long = any(is_long_value_column(table, header) for header in table.headers)
        keys += [
            table.frame[header].to_numpy()
            for header in table.headers
            if classify_header(header) in (*LABEL_KINDS, ColumnKind.CONDITION)
            and (is_long or not columns.has_measurements(header))
        ]
    if not keys:
        return np.zeros(len(index), int)
    key_table = pd.DataFrame(dict(enumerate(keys)))
    return key_table.groupby(list(key_table.columns), dropna=False, sort=False).ngroup().to_numpy()
