"""Integer codes that assign rows to groups, and statistics by group.

An array of codes has one entry for each row. Rows of the same group have the same code, from 0 upwards.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elute.core.typing import FloatArray, IntArray


def factorize_sorted(values: NDArray[Any]) -> IntArray:
    """Encode `values` as 0, 1, 2, … in their sorted order."""
    return np.unique(values, return_inverse=True)[1]


def factorize_values(values: NDArray[Any]) -> IntArray:
    """Encode `values` as 0, 1, 2, … in order of first occurrence."""
    _, first_indices, sorted_codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_indices))[sorted_codes]


def factorize_rows(columns: Sequence[NDArray[Any]], row_count: int) -> IntArray:
    """Encode the distinct rows of `columns` as 0, 1, 2, … in order of first occurrence.

    An integer column is taken to hold codes, with -1 for a missing value. Without columns, all `row_count` rows
    have the code 0.
    """
    row_codes = np.zeros(row_count, int)
    for column in columns:
        column_codes = column + 1 if column.dtype.kind == "i" else factorize_sorted(column)
        row_codes = factorize_values(row_codes * (column_codes.max(initial=0) + 1) + column_codes)
    return row_codes


def find_first_rows(codes: IntArray) -> IntArray:
    """Return the index of the first occurrence of each distinct code, in ascending order of code."""
    return np.unique(codes, return_index=True)[1]


def forward_fill_codes(codes: IntArray) -> IntArray:
    """Replace each -1 in `codes` by the last non-negative code before it, if there is one."""
    source_indices = np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))
    return codes[source_indices]


def count_previous_occurrences(codes: IntArray) -> IntArray:
    """Return, for each entry of `codes`, the number of earlier entries with the same code."""
    sort_order = np.argsort(codes, kind="stable")
    group_sizes = np.bincount(codes)
    group_starts = np.cumsum(group_sizes) - group_sizes
    occurrence_counts = np.empty(len(codes), int)
    occurrence_counts[sort_order] = np.arange(len(codes)) - np.repeat(group_starts, group_sizes)
    return occurrence_counts


def compute_group_means(codes: IntArray, values: FloatArray, group_count: int = 0) -> FloatArray:
    """Return the mean of `values` for each code, with at least `group_count` entries; 0 for an unused code."""
    group_sizes = np.bincount(codes, minlength=group_count)
    return np.bincount(codes, values, group_count) / np.maximum(group_sizes, 1)


def compute_group_maxima(codes: IntArray, values: FloatArray, group_count: int = 0) -> FloatArray:
    """Return the maximum of `values` for each code, ignoring NaN; NaN for a code without a value."""
    maxima = np.full(max(group_count, codes.max(initial=-1) + 1), np.nan)
    np.fmax.at(maxima, codes, values)
    return maxima


def compute_group_weights(codes: IntArray) -> FloatArray:
    """Return row weights with mean 1, under which a group's total weight grows as the square root of its size.

    The errors within a group are correlated, so 100 rows of one study carry more information than 4, but far less
    than 25 times as much.
    """
    weights = np.bincount(codes)[codes] ** -0.5
    return weights / weights.mean()
