"""Reader of Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from elute.core.exceptions import EluteError, LimitError
from elute.core.messages import format_names, suggest_choice
from elute.reading.io.grid import Cell, Grid
from elute.reading.io.limits import BYTES_PER_MEGABYTE, MAX_CELLS, MAX_FILE_BYTES
from elute.reading.io.scanning import ods, xls, xlsb, xlsx
from elute.reading.io.scanning.office_package import OfficePackage
from elute.reading.io.scanning.sheet_scan import CellIndex, SheetScan

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

# The first bytes of a zip archive (.xlsx, .ods) and of an OLE compound file (.xls).
ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# A small archive can expand to more than the available memory.
MAX_UNCOMPRESSED_BYTES = 500 * BYTES_PER_MEGABYTE
# Each sheet goes through layout detection, so the count bounds the reading time.
MAX_SHEETS = 500


class _OpenWorkbook(NamedTuple):
    """The reader of a workbook's values, and the function that scans a sheet, which must precede reading it."""

    values: "CalamineWorkbook"
    scan_sheet: Callable[[str], SheetScan]


def is_workbook(content: bytes) -> bool:
    """Return whether `content` starts with the signature of a workbook format."""
    return content.startswith((ZIP_SIGNATURE, OLE_SIGNATURE))


def list_sheet_names(path: Path) -> list[str]:
    """Return the names of the first `MAX_SHEETS` sheets of `path`; an empty list unless it is a readable workbook."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES or not is_workbook(content := path.read_bytes()):
            return []
        with _report_damage(path.name):
            return _open_workbook(content, path.name).values.sheet_names[:MAX_SHEETS]
    except (EluteError, OSError):
        return []


def read_workbook_grids(content: bytes, file_name: str, sheet_name: str | None) -> list[Grid]:
    """Parse the workbook `content` into grids.

    Parameters
    ----------
    content
        Bytes of the file.
    file_name
        Name of the file, for messages.
    sheet_name
        The only sheet to read, regardless of letter case; None for every visible sheet.

    Returns
    -------
    list of Grid
        At least one grid, which has no rows if the workbook is empty.
    """
    with _report_damage(file_name):
        grids = _read_sheets(_open_workbook(content, file_name), file_name, sheet_name)
    # A sheet of one row or one column is a cover sheet if any other sheet holds a table.
    table_grids = [grid for grid in grids if len(grid.rows) > 1 and len(grid.rows[0]) > 1]
    return table_grids or grids or [Grid(name=file_name, rows=[])]


@contextmanager
def _report_damage(file_name: str) -> Iterator[None]:
    """Convert the errors of the parsers to an `EluteError` that names `file_name`."""
    try:
        yield
    except EluteError:
        raise
    except Exception as error:  # The parsers raise arbitrary exception types for a damaged file.
        raise EluteError(
            f"{file_name} cannot be opened as a workbook ({error}). Save it again as .xlsx or .csv, without a password."
        ) from error


def _open_workbook(content: bytes, file_name: str) -> _OpenWorkbook:
    """Open `content` without allocating a sheet that exceeds the limits. Messages refer to `file_name`."""
    from python_calamine import CalamineWorkbook

    # Calamine loads a sheet of an .xlsx or .xlsb file on demand, but all sheets of an .xls or .ods file on opening it.
    if content.startswith(OLE_SIGNATURE):
        scan_sheet = _collect_scans(xls.scan_xls_sheets(content, file_name), file_name).__getitem__
    else:
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_uncompressed_size(archive, file_name)
        package = OfficePackage(archive)
        if xlsx.WORKBOOK_PATH in package:
            scan_sheet = xlsx.XlsxScanner(package, file_name).scan_sheet
        elif xlsb.WORKBOOK_PATH in package:
            scan_sheet = xlsb.XlsbScanner(package, file_name).scan_sheet
        elif ods.CONTENT_PATH in package:
            scan_sheet = _collect_scans(ods.scan_ods_sheets(archive, file_name), file_name).__getitem__
        else:
            raise ValueError("it is a zip archive of other files")
    return _OpenWorkbook(values=CalamineWorkbook.from_filelike(io.BytesIO(content)), scan_sheet=scan_sheet)


def _collect_scans(named_scans: Iterable[tuple[str, SheetScan]], file_name: str) -> dict[str, SheetScan]:
    """Return `named_scans` by sheet name. Raise `LimitError`, naming `file_name`, once they exceed `MAX_CELLS`."""
    scan_by_name = {}
    cell_count = 0
    for name, scan in named_scans:
        scan_by_name[name] = scan
        cell_count += scan.cell_count
        if cell_count > MAX_CELLS:
            raise LimitError(
                f"{file_name} has over {MAX_CELLS:,} cells, which is the limit. Save the sheet to read as its own file."
            )
    return scan_by_name


def _read_sheets(workbook: _OpenWorkbook, file_name: str, sheet_name: str | None) -> list[Grid]:
    """Return a grid for each sheet of `workbook` that `sheet_name` selects and that is not empty."""
    from python_calamine import MergedCellsNotSupported, SheetTypeEnum

    selected_names = _select_sheet_names(workbook.values, file_name, sheet_name)
    hidden_names = [name for name in workbook.values.sheet_names if name not in selected_names]
    notes: tuple[str, ...] = ()
    if hidden_names and sheet_name is None:
        notes = (f"Skipped the hidden sheets {format_names(hidden_names)}.",)
    worksheet_names = {sheet.name for sheet in workbook.values.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
    named_scans = ((name, workbook.scan_sheet(name)) for name in selected_names if name in worksheet_names)

    grids = []
    for name, scan in _collect_scans(named_scans, file_name).items():
        try:
            sheet = workbook.values.get_sheet_by_name(name, load_merged_cells=True)
            merged_ranges = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet = workbook.values.get_sheet_by_name(name, load_merged_cells=False)
            merged_ranges = scan.merged_ranges
        if sheet.start is None:
            continue
        grid = Grid(name=file_name, rows=sheet.to_python(), origin=sheet.start, notes=notes, sheet_name=name)
        origin_row, origin_column = grid.origin
        for (row_index, column_index), cell in scan.converted_cells.items():
            grid.rows[row_index - origin_row][column_index - origin_column] = cell
        _fill_merged_cells(grid.rows, merged_ranges, grid.origin)
        grids.append(grid)
    return grids


def _check_uncompressed_size(archive: zipfile.ZipFile, file_name: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
        max_megabytes = MAX_UNCOMPRESSED_BYTES // BYTES_PER_MEGABYTE
        raise LimitError(f"{file_name} unpacks to over {max_megabytes} MB. Save one sheet as CSV.")


def _select_sheet_names(workbook: "CalamineWorkbook", file_name: str, sheet_name: str | None) -> list[str]:
    """Return the names in `workbook` that match `sheet_name`, or those of the visible sheets if it is None."""
    from python_calamine import SheetVisibleEnum

    if sheet_name is None:
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [name for name in workbook.sheet_names if name.strip().casefold() == sheet_name.strip().casefold()]
        if not names:
            suggestion = suggest_choice(sheet_name, workbook.sheet_names)
            raise EluteError(f"{file_name} has no sheet '{sheet_name}'. {suggestion}")
    if len(names) > MAX_SHEETS:
        raise EluteError(f"{file_name} has {len(names):,} sheets; the limit is {MAX_SHEETS}. Choose one with `sheet`.")
    return names


def _fill_merged_cells(
    rows: list[list[Cell]], merged_ranges: list[tuple[CellIndex, CellIndex]], origin: CellIndex
) -> None:
    """Copy each vertically merged cell of `merged_ranges` into all of the `rows` that it spans, in place.

    `origin` is the zero-based row and column index of `rows[0][0]` in the sheet.
    """
    origin_row, origin_column = origin
    for (first_row, sheet_column), (last_row, _) in merged_ranges:
        first_index = first_row - origin_row
        last_index = last_row - origin_row
        column_index = sheet_column - origin_column
        if first_index >= 0 and 0 <= column_index < len(rows[0]):
            for row in rows[first_index + 1 : last_index + 1]:
                row[column_index] = rows[first_index][column_index]
