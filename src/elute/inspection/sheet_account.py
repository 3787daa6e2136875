"""The records in which `Inspection` describes the sheets of its input."""

from dataclasses import dataclass

LEFT_OUT = "left out"


@dataclass(frozen=True, kw_only=True)
class SourceColumn:
    """A column of a table in a sheet.

    Attributes
    ----------
    letter, cells, header
        Its letter, the range of its data and its header, as in the sheet.
    role, unit
        How it is read. The unit is empty if it is unknown.
    read_as
        The column of the long table that holds its cells, or an empty string.
    reason
        Why it is left out, or an empty string.
    """

    letter: str
    cells: str
    header: str
    role: str
    unit: str
    read_as: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class SkippedCells:
    """A range of `cells` that are not read as data, the start of their `text`, and the `reason`."""

    cells: str
    text: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class SheetAccount:
    """The `ranges` of data in the `sheet` of `file`, their `columns`, and the other cells, which are `skipped`.

    `sheet` is empty for a text file.
    """

    file: str
    sheet: str
    ranges: tuple[str, ...] = ()
    columns: tuple[SourceColumn, ...] = ()
    skipped: tuple[SkippedCells, ...] = ()
