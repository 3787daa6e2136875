"""The part of a file that the user selected: its sheet, its range of cells and its header row."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

from elute.core.exceptions import InvalidParameterError
from elute.reading.io.grid import Grid

# The end of a range that names only rows or only columns. It exceeds the size of any sheet.
_UNBOUNDED_INDEX = 2**31


class CellRange(NamedTuple):
    """The zero-based indices of the rows and columns of a rectangle of cells."""

    rows: range
    columns: range


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The parameters `sheet`, `cells` and `header_row`. None leaves the choice to detection."""

    sheet: str | None = None
    cells: str | None = None
    header_row: int | None = None

    def __post_init__(self) -> None:
        rows = self.cell_range.rows
        if self.header_row is None:
            return
        is_integer = isinstance(self.header_row, Integral) and not isinstance(self.header_row, bool)
        if not is_integer or int(self.header_row) - 1 not in rows:
            requirement = "a row number from 1" if self.cells is None else f"a row of the range {self.cells}"
            raise InvalidParameterError(parameter="header_row", value=self.header_row, requirement=requirement)

    @property
    def cell_range(self) -> CellRange:
        """The range that `cells` denotes, or else that of a whole sheet."""
        if self.cells is None:
            return CellRange(rows=range(_UNBOUNDED_INDEX), columns=range(_UNBOUNDED_INDEX))
        return _parse_cell_range(self.cells)

    def has_overlap(self, other: "Selection") -> bool:
        """Return whether this selection and `other` can have a cell in common."""
        if self.sheet is not None and other.sheet is not None and self.sheet.casefold() != other.sheet.casefold():
            return False
        return all(
            max(indices.start, other_indices.start) < min(indices.stop, other_indices.stop)
            for indices, other_indices in zip(self.cell_range, other.cell_range, strict=True)
        )

    def crop_grid(self, grid: Grid) -> Grid:
        """Return the cells of `grid` that are within `cells`. They keep their addresses."""
        if self.cells is None:
            return grid
        row_slice, column_slice = (
            slice(max(indices.start - offset, 0), max(indices.stop - offset, 0))
            for indices, offset in zip(self.cell_range, grid.origin, strict=True)
        )
        origin = (grid.origin[0] + row_slice.start, grid.origin[1] + column_slice.start)
        return replace(grid, rows=[row[column_slice] for row in grid.rows[row_slice]], origin=origin)


def _parse_cell_range(cells: str) -> CellRange:
    from openpyxl.utils.cell import range_boundaries

    error = InvalidParameterError(parameter="cells", value=cells, requirement="a range such as B3:F20, B:F or 3:20")
    try:
        first_column, first_row, last_column, last_row = range_boundaries(str(cells).strip())
    except ValueError:
        raise error from None
    if ":" not in str(cells) or 0 in (first_row, last_row):
        raise error
    cell_range = CellRange(
        rows=range((first_row or 1) - 1, last_row or _UNBOUNDED_INDEX),
        columns=range((first_column or 1) - 1, last_column or _UNBOUNDED_INDEX),
    )
    if not all(cell_range):
        raise error
    return cell_range
