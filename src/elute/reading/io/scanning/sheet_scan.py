"""The extent and the formatted cells of one sheet, collected cell by cell."""

import sys

from elute.core.exceptions import LimitError
from elute.reading.io.grid import Cell
from elute.reading.io.limits import MAX_CELLS, check_table_size
from elute.reading.io.number_formats import NumberConverter

# A rectangle of more cells than this must have the following fraction filled. Otherwise a stray cell far from the
# table would cost seconds and gigabytes.
MAX_SPARSE_CELLS = 2_000_000
MIN_FILLED_FRACTION = 0.01

# The zero-based row and column index of a cell in its sheet.
CellIndex = tuple[int, int]


class SheetScan:
    """The result of scanning the sheet `sheet_name` of the file `file_name`.

    Attributes
    ----------
    converted_cells
        The cells whose number format changes their meaning, as they are to be read.
    merged_ranges
        The first and last cell of each merged range, if calamine cannot report them for the file format.
    """

    def __init__(self, file_name: str, sheet_name: str) -> None:
        self.converted_cells: dict[CellIndex, Cell] = {}
        self.merged_ranges: list[tuple[CellIndex, CellIndex]] = []
        self._label = f"{file_name}, sheet '{sheet_name}',"
        self._filled_count = 0
        self._first_row = self._first_column = sys.maxsize
        self._last_row = self._last_column = -1

    @property
    def cell_count(self) -> int:
        """The number of cells in the rectangle around the filled cells."""
        row_count, column_count = self._get_shape()
        return row_count * column_count

    def add_cells(
        self, row_index: int, first_column: int, last_column: int, filled_count: int, row_count: int = 1
    ) -> None:
        """Record `row_count` rows from `row_index`, each with `filled_count` filled cells between the given columns.

        Raises
        ------
        LimitError
            As soon as the sheet exceeds a size limit.
        """
        self._filled_count += filled_count * row_count
        self._first_row = min(self._first_row, row_index)
        self._last_row = max(self._last_row, row_index + row_count - 1)
        self._first_column = min(self._first_column, first_column)
        self._last_column = max(self._last_column, last_column)
        if self.cell_count > MAX_CELLS:
            self.check_size()

    def add_number(self, index: CellIndex, value: float, converter: NumberConverter) -> None:
        """Record the cell at `index`, whose stored `value` has the number format of `converter`."""
        cell = converter(value)
        if cell is not None:
            self.converted_cells[index] = cell

    def check_size(self) -> None:
        """Raise `LimitError` if the cells recorded so far exceed a size limit, or are spread too thinly."""
        if self.cell_count > MAX_SPARSE_CELLS and self._filled_count < MIN_FILLED_FRACTION * self.cell_count:
            from xlsxwriter.utility import xl_rowcol_to_cell

            last_cell = xl_rowcol_to_cell(self._last_row, self._last_column)
            raise LimitError(
                f"{self._label} extends to cell {last_cell}, but has only {self._filled_count:,} filled cells up to "
                "there. Delete the stray cells far from the table, or copy the table to a new workbook."
            )
        check_table_size(self._label, *self._get_shape())

    def _get_shape(self) -> tuple[int, int]:
        if not self._filled_count:
            return 0, 0
        return self._last_row - self._first_row + 1, self._last_column - self._first_column + 1
