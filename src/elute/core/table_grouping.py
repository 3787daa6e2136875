"""Numbering the rows of a table by what they have in common."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_sorted
from elute.core.typing import FloatArray, IntArray

# A combined code up to this can be multiplied by the number of levels of another column without overflow.
MAX_COMBINED_CODE = 2**32


def factorize_columns(frame: pd.DataFrame, names: Sequence[str | None]) -> IntArray:
    """Number the distinct combinations of the named columns, in sorted order and whatever their letter case."""
    present = [name for name in dict.fromkeys(names) if name is not None and name in frame]
    result = np.zeros(len(frame), int)
    for name in present:
        column = frame[name]
        if isinstance(column.dtype, pd.StringDtype):
            text_codes, texts = pd.factorize(column)
            # The code -1 of a missing value selects the appended 0.
            code = np.append(factorize_sorted(np.array([text.casefold() for text in texts], object)) + 1, 0)[text_codes]
        else:
            code = pd.factorize(column.to_numpy(), sort=True)[0] + 1
        result = result * (code.max() + 1) + code
        if result.max() > MAX_COMBINED_CODE:
            result = factorize_sorted(result)
    return factorize_sorted(result)


def factorize_jointly(first: pd.DataFrame, second: pd.DataFrame, names: Sequence[str]) -> tuple[IntArray, IntArray]:
    """`codes` for two tables in one numbering."""
    both = factorize_columns(pd.concat([first[list(names)], second[list(names)]], ignore_index=True), names)
    return both[: len(first)], both[len(first) :]


def count_codes(code: IntArray) -> int:
    return int(code.max()) + 1


def merge_linked_codes(first: IntArray, *others: IntArray) -> IntArray:
    """Join rows that share a code in any of the numberings, directly or through other rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts = np.cumsum([count_codes(code) for code in (first, *others)])
    ends = np.concatenate([first, *(code + start for code, start in zip(others, starts, strict=False))])
    graph = coo_array((np.ones(len(ends)), (np.tile(first, len(starts)), ends)), shape=(starts[-1],) * 2)
    return factorize_sorted(connected_components(graph, directed=False)[1][first])


def count_distinct_within(block: IntArray, values: IntArray | FloatArray) -> IntArray:
    """The number of different values in each block, not counting gaps."""
    return pd.Series(values).groupby(block).nunique().to_numpy()
