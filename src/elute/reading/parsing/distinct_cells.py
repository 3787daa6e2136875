"""The distinct cells of a column, so that each is parsed once however many rows hold it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.reading.io.grid import Cell
from elute.reading.parsing.cells import is_missing, is_native_number, match_number, normalize_cell

# A function of a cell's text whose result is tested for truth, such as the `fullmatch` of a pattern.
TextPredicate = Callable[[str], object]

# Lines that are each empty or a number as programs write it. Identifiers such as 007 and 1E5 do not match.
_MACHINE_NUMBER_LINES_PATTERN = re.compile(
    r"(?:(?:"
    r"-?(?:0|[1-9]\d{0,14})"  # An integer part without leading zeros, short enough to be exact as a float.
    r"(?:\.\d+(?:[eE][-+]?\d+)?|e-\d+)?"  # A fraction with an optional exponent, or a negative exponent alone.
    r")?\n)*+",
    re.ASCII,
)
# In such lines, a point that cannot separate thousands.
_UNAMBIGUOUS_DECIMAL_POINT_PATTERN = re.compile(
    r"\.(?!\d{3}\n)"  # It is not followed by exactly three digits,
    r"|(?<!\d)0\."  # or it follows a single zero,
    r"|\d{4}\."  # or it follows more than three digits.
)


@dataclass(frozen=True, kw_only=True)
class DistinctCells:
    """The distinct cells of one column. A "code" is an index into `cells`.

    Attributes
    ----------
    header
        Header of the column.
    cells
        The distinct raw cells, in order of first occurrence.
    native_values
        The value of each cell that needs no parsing, and NaN for the others.
    row_codes
        The code of each row's cell.
    has_decimal_point
        Whether every cell is a machine-formatted number, and one of them proves that the decimal mark is a point.
    """

    header: str
    cells: list[Cell]
    native_values: FloatArray
    row_codes: IntArray
    has_decimal_point: bool = False

    @cached_property
    def texts(self) -> list[str]:
        """The normalized text of each cell."""
        return [normalize_cell(cell) for cell in self.cells]

    @cached_property
    def unparsed_texts(self) -> dict[int, str]:
        """The normalized text of each cell that is neither a native number nor a missing value, by code."""
        codes = np.flatnonzero(np.isnan(self.native_values)).tolist()
        text_by_code = {code: normalize_cell(self.cells[code]) for code in codes}
        return {code: text for code, text in text_by_code.items() if not is_missing(text)}

    @cached_property
    def number_matches(self) -> dict[int, re.Match[str]]:
        """The result of `match_number` for each of `unparsed_texts` that is a number, by code."""
        match_by_code = {code: match_number(text, self.header) for code, text in self.unparsed_texts.items()}
        return {code: match for code, match in match_by_code.items() if match}

    def find_first_row(self, code: int) -> int:
        """Return the index of the first row that holds the cell `code`."""
        return int(np.argmax(self.row_codes == code))

    def find_matching_rows(self, predicate: TextPredicate) -> BoolArray:
        """Return a mask of the rows whose cell is among `unparsed_texts` and satisfies `predicate`."""
        return np.isin(self.row_codes, [code for code, text in self.unparsed_texts.items() if predicate(text)])


def find_distinct_cells(header: str, raw_column: pd.Series) -> DistinctCells:
    """Factorize `raw_column`, whose header is `header`, and convert the cells that need no parsing."""
    row_codes, unique_cells = pd.factorize(raw_column.to_numpy(), use_na_sentinel=False)
    # `tolist` can turn NumPy datetimes and timedeltas into integers, whereas an index preserves their type.
    is_temporal = unique_cells.dtype.kind in "mM"
    cells = list(pd.Index(unique_cells)) if is_temporal else unique_cells.tolist()
    if unique_cells.dtype.kind in "iuf":
        return DistinctCells(header=header, cells=cells, native_values=unique_cells.astype(float), row_codes=row_codes)

    if set(map(type, cells)) == {str}:
        # One match over all cells is much faster than one for each cell.
        lines = "\n".join(cells) + "\n"
        if _MACHINE_NUMBER_LINES_PATTERN.fullmatch(lines) and lines.count("\n") == len(cells):
            has_decimal_point = _UNAMBIGUOUS_DECIMAL_POINT_PATTERN.search(lines) is not None
            if has_decimal_point or "." not in lines:
                return DistinctCells(
                    header=header,
                    cells=cells,
                    native_values=np.array([float(text or "nan") for text in cells]),
                    row_codes=row_codes,
                    has_decimal_point=has_decimal_point,
                )

    native_values = np.array([cell if is_native_number(cell) else np.nan for cell in cells], float)
    return DistinctCells(header=header, cells=cells, native_values=native_values, row_codes=row_codes)
