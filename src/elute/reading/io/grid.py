"""The rectangle of raw cells that every table reader returns."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series

# A string from a text file; or a string, number, Boolean, date, time or None from a workbook or DataFrame.
Cell: TypeAlias = Any


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The cells of one text file or one sheet, before any header is identified.

    Attributes
    ----------
    name
        Name of the file, for messages.
    rows
        Rows of cells, all of the same length.
    origin
        Zero-based row and column index of the first cell in its sheet.
    separator
        Field separator of a text file; None for any other source.
    notes
        Messages for the user on what the reader assumed or skipped.
    sheet_name
        Name of the sheet in a workbook; None for any other source.
    """

    name: str
    rows: list[list[Cell]]
    origin: tuple[int, int] = (0, 0)
    separator: str | None = None
    notes: tuple[str, ...] = ()
    sheet_name: str | None = None

    @property
    def label(self) -> str:
        """Name of the file and of the sheet, for messages."""
        return self.name if self.sheet_name is None else f"{self.name}, sheet '{self.sheet_name}'"
