"""Reports and tables as Excel workbooks in which text is never a formula, or as CSV for other suffixes."""

import io
import math
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.notes import split_notes
from elute.core.result import Result
from elute.report.document import DEFAULT_SHEET_NAME, Report
from elute.report.formatting import SIMULATED_DATA_WARNING, replace_control_characters
from elute.report.references import render_text
from elute.report.registry import build_report
from elute.report.renderers.csv import render_csv
from elute.report.renderers.markers import NOTES_SHEET_NAME, WORKBOOK_AUTHOR, add_workbook_marker
from elute.report.renderers.names import preserve_names
from elute.runtime.paths import StrPath

if TYPE_CHECKING:
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

# A workbook opens at the sheet of this name, if it has one.
OVERVIEW_SHEET_NAME = "Overview"
# A larger workbook is written through temporary files, to bound the memory.
MAX_IN_MEMORY_CELLS = 1_000_000
# Heuristic: a larger workbook takes minutes to write and to open.
MAX_WORKBOOK_CELLS = 10_000_000
# Excel's limit, less the header row.
MAX_SHEET_ROWS = 1_048_575
# Excel's limits. XlsxWriter would drop further columns and characters. Excel counts characters in UTF-16 code units.
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
# Column widths, in characters, are set from the first rows. Longer text wraps.
MIN_TEXT_WIDTH = 8
COLUMN_PADDING = 3
MAX_COLUMN_WIDTH = 90
WIDTH_SAMPLE_ROW_COUNT = 50

_CELL_FORMATS: dict[str, dict[str, object]] = {
    "header": {"bold": True, "bottom": 1},
    "wrapped": {"text_wrap": True, "valign": "top"},
    "date": {"num_format": "yyyy-mm-dd h:mm:ss"},
    "duration": {"num_format": "[h]:mm:ss"},
    **{number_format: {"num_format": number_format} for number_format in ("0.00", "0.000", "0.0000", "0.00E+00")},
}


def render_result_table(result: Result, path: StrPath) -> bytes | Iterator[bytes]:
    """Return all tables and the notes of `result` as a workbook if `path` ends in .xlsx, else its table as CSV."""
    if _is_workbook_path(path):
        return render_workbook(build_report(result))
    return render_csv(result.table)


def render_table(table: pd.DataFrame, path: StrPath) -> bytes:
    """Return `table` as a workbook if `path` ends in .xlsx, else as CSV."""
    if _is_workbook_path(path):
        return _serialize_sheets({DEFAULT_SHEET_NAME: table})
    return b"".join(render_csv(table))


def render_workbook(report: Report) -> bytes:
    """Return a workbook with the non-empty sheets of `report`, and a last sheet with its text."""
    sheets = {name: table for name, table in report.sheets().items() if len(table)}
    return _serialize_sheets(sheets | {NOTES_SHEET_NAME: _build_notes_table(report)})


def _is_workbook_path(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def _build_notes_table(report: Report) -> pd.DataFrame:
    lines = [SIMULATED_DATA_WARNING] if report.result.is_simulated else []
    lines.append(report.footer)
    for summary in report.summaries:
        lines += [summary.headline, *summary.lines]
    lines += [f"{section.title}: {section.interpretation}" for section in report.sections if section.interpretation]
    notes = split_notes(report.result.notes)
    lines += [*notes.warnings, *notes.minor]
    if report.methods:
        lines.append(report.methods)
    # A long line continues in the next row. A character takes at most two code units.
    chunk_length = MAX_CELL_CHARACTERS // 2
    with preserve_names(report.result):
        texts = [render_text(line) for line in lines]
    chunks = [text[start : start + chunk_length] for text in texts for start in range(0, len(text), chunk_length)]
    return pd.DataFrame({NOTES_SHEET_NAME: chunks})


def _serialize_sheets(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a workbook of `sheets`, or raise `EluteError` if they are too large or the disk is full."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    cell_count = sum(table.size for table in sheets.values())
    row_count = max(len(table) for table in sheets.values())
    if cell_count > MAX_WORKBOOK_CELLS or row_count > MAX_SHEET_ROWS:
        raise EluteError(
            f"{row_count:,} rows and {cell_count:,} cells are too many for a workbook. Write a .csv file instead."
        )
    column_count = max(len(table.columns) for table in sheets.values())
    if column_count > MAX_SHEET_COLUMNS:
        raise EluteError(
            f"{column_count:,} columns exceed Excel's limit of {MAX_SHEET_COLUMNS:,}. Write a .csv file instead."
        )
    buffer = io.BytesIO()
    storage_mode = "in_memory" if cell_count <= MAX_IN_MEMORY_CELLS else "constant_memory"
    try:
        with Workbook(buffer, {storage_mode: True}) as workbook:
            workbook.set_properties({"author": WORKBOOK_AUTHOR})
            formats = {name: workbook.add_format(properties) for name, properties in _CELL_FORMATS.items()}
            for name, table in sheets.items():
                worksheet = workbook.add_worksheet(name)
                _write_header(worksheet, table, formats["header"])
                _write_rows(worksheet, table, formats)
                if name == OVERVIEW_SHEET_NAME:
                    worksheet.activate()
    except (OSError, FileCreateError) as error:
        raise EluteError(f"Cannot write the workbook's temporary files ({error}). Write a .csv file.") from error
    add_workbook_marker(buffer)
    return buffer.getvalue()


def _write_header(worksheet: "Worksheet", table: pd.DataFrame, header_format: "Format") -> None:
    """Write the column names of `table` as a frozen row, and set the column widths."""
    worksheet.freeze_panes(1, 0)
    for column_index, name in enumerate(map(str, table.columns)):
        texts = [cell for cell in table.iloc[:WIDTH_SAMPLE_ROW_COUNT, column_index] if isinstance(cell, str)]
        text_width = max(MIN_TEXT_WIDTH, len(name), *map(len, texts))
        worksheet.set_column(column_index, column_index, min(text_width + COLUMN_PADDING, MAX_COLUMN_WIDTH))
        _write_text(worksheet, 0, column_index, name, header_format)


def _write_rows(worksheet: "Worksheet", table: pd.DataFrame, formats: Mapping[str, "Format"]) -> None:
    """Write each cell of `table` with its own type. Missing values stay empty."""
    rows = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    for row_index, row in enumerate(rows, start=1):
        for column_index, value in enumerate(row):
            if isinstance(value, bool | np.bool_):
                worksheet.write_boolean(row_index, column_index, value)
            elif isinstance(value, float | Real) and math.isfinite(value):
                magnitude = abs(float(value))
                cell_format = formats[_select_number_format(magnitude)] if magnitude % 1 else None
                worksheet.write_number(row_index, column_index, value, cell_format)
            elif isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None):
                cell_format = formats["date" if isinstance(value, date) else "duration"]
                worksheet.write_datetime(row_index, column_index, value, cell_format)
            elif text := replace_control_characters(str(value)):
                cell_format = formats["wrapped"] if len(text) > MAX_COLUMN_WIDTH else None
                _write_text(worksheet, row_index, column_index, text, cell_format)


def _write_text(
    worksheet: "Worksheet", row_index: int, column_index: int, text: str, cell_format: "Format | None"
) -> None:
    """Write `text` to one cell, or raise `EluteError` if it is longer than `MAX_CELL_CHARACTERS`."""
    character_count = len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2
    if character_count > MAX_CELL_CHARACTERS:
        from xlsxwriter.utility import xl_rowcol_to_cell

        raise EluteError(
            f"Cell {xl_rowcol_to_cell(row_index, column_index)} of the output sheet '{worksheet.name}' would have "
            f"{character_count:,} characters; Excel's limit is {MAX_CELL_CHARACTERS:,}. Shorten the text, or write a "
            ".csv file instead."
        )
    worksheet.write_string(row_index, column_index, text, cell_format)


def _select_number_format(magnitude: float) -> str:
    """Return the number format that shows about four digits of `magnitude`. The cell stores all digits."""
    if magnitude >= 10:
        return "0.00"
    if magnitude >= 1:
        return "0.000"
    return "0.0000" if magnitude >= 0.01 else "0.00E+00"
