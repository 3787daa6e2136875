"""Parsing of a file into the tables of its sheets, at most once for each command."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.core.parameters import format_parameter
from elute.core.units import parse_time_unit
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.io.files import read_file_bytes, read_grids
from elute.reading.io.grid import Grid
from elute.reading.layout.blocks import extract_sheet_tables
from elute.reading.layout.bulk import read_bulk_table
from elute.reading.layout.header_rows import is_filled
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.source.result_sheets import find_result_sheets
from elute.reading.source.selection import Selection
from elute.runtime.file_source import FileSource, get_file_options

SourceT = TypeVar("SourceT")

# Heuristic: a sheet with more numbers than this in its first rows holds data, and not just notes or settings.
MAX_SKIPPED_SHEET_NUMBER_COUNT = 20
NUMBER_SEARCH_ROW_COUNT = 50

_RANGE_OPTIONS = ("cells", "header_row")
_EVENT_HEADERS = ("event", "events", "message", "action")


class ParsedSheet(NamedTuple):
    """The name of a sheet (empty for a text file), and a (caption, table) pair for each of its tables."""

    name: str
    blocks: list[tuple[str, RawTable]]


class ParsedFile(NamedTuple):
    """The sheets that hold tables, why each other sheet was skipped, and the cells of all sheets.

    `grids` is empty for a large text file that has nothing but headers and data.
    """

    sheets: list[ParsedSheet]
    reason_by_skipped_sheet: dict[str, str]
    grids: list[Grid]


@dataclass(frozen=True, kw_only=True, repr=False)
class CachedFile(FileSource):
    """A file that is parsed only once, however often it is read.

    If it gives the same samples as readings and as release, `prefers_readings` selects the readings.
    """

    prefers_readings: bool = False
    _result_by_selection: dict[Selection, ParsedFile | EluteError] = field(default_factory=dict, compare=False)

    def get_selection(self, default_sheet: str | None) -> Selection:
        """Return the part of the file to read. The file's own sheet overrides `default_sheet`."""
        sheet = default_sheet if self.sheet is None else self.sheet
        return Selection(sheet=sheet, cells=self.cells, header_row=self.header_row)

    def parse_sheets(self, default_sheet: str | None, default_time_unit: str | None = None) -> ParsedFile:
        """Return the tables of the file. The file's options override `default_sheet` and `default_time_unit`."""
        selection = self.get_selection(default_sheet)
        if selection not in self._result_by_selection:
            try:
                self._result_by_selection[selection] = _parse_file(Path(self), selection)
            except EluteError as error:
                self._result_by_selection[selection] = error
        result = self._result_by_selection[selection]
        if isinstance(result, EluteError):
            raise result
        time_unit = parse_time_unit(self.time_unit or default_time_unit)
        return result if time_unit is None else _declare_time_unit(result, time_unit)


def open_cached(path: str | PathLike[str]) -> CachedFile:
    """Return `path` as a `CachedFile`, with its options if it is a `FileSource`."""
    if isinstance(path, CachedFile):
        return path
    return CachedFile(path=path.path if isinstance(path, FileSource) else path, **get_file_options(path))


def open_all_cached(
    source: SourceT, defaults: Mapping[str, Any] | None = None, *, prefers_readings: bool = False
) -> SourceT:
    """Return `source`, one input or a list of inputs, with each path replaced by a `CachedFile`.

    A file that has no ``cells`` or ``header_row`` takes those of the command's options `defaults`.
    `prefers_readings` sets that attribute of each file.
    """
    if isinstance(source, list | tuple):
        return cast("SourceT", [open_all_cached(item, defaults, prefers_readings=prefers_readings) for item in source])
    changes = {name: value for name, value in (defaults or {}).items() if name in _RANGE_OPTIONS and value is not None}
    if not isinstance(source, str | PathLike):
        if changes and isinstance(source, pd.DataFrame | pd.Series):
            raise EluteError(f"{format_parameter(next(iter(changes)))} is for files, not DataFrames. Leave it out.")
        return source
    file = open_cached(source)
    changes = {name: value for name, value in changes.items() if getattr(file, name) is None}
    return cast("SourceT", replace(file, prefers_readings=prefers_readings or file.prefers_readings, **changes))


def list_inputs(source: object) -> list[Any]:
    """Return the files and pandas objects in `source`, which is one of them or a list."""
    if isinstance(source, list | tuple):
        return [leaf for item in source for leaf in list_inputs(item)]
    return [source]


def _parse_file(path: Path, selection: Selection) -> ParsedFile:
    """Parse `selection` of `path`. Raise `EluteError` if no sheet holds a table there."""
    content = read_file_bytes(path)
    bulk_table = read_bulk_table(content, path.name) if selection == Selection() else None
    if bulk_table is not None:
        return ParsedFile(
            sheets=[ParsedSheet(name="", blocks=[("", bulk_table)])], reason_by_skipped_sheet={}, grids=[]
        )
    sheets = []
    error_by_sheet_name = {}
    grids = read_grids(content, path.name, selection.sheet)
    sheet_names = [grid.sheet_name or "" for grid in grids]
    result_names = find_result_sheets(sheet_names)
    for sheet_name, grid in zip(sheet_names, map(selection.crop_grid, grids), strict=True):
        if sheet_name in result_names:
            continue
        try:
            sheets.append(ParsedSheet(name=sheet_name, blocks=_extract_tables(grid, selection)))
        except EluteError as error:
            if _has_many_numbers(grid):
                raise
            error_by_sheet_name[sheet_name] = error
    if not sheets:
        raise next(iter(error_by_sheet_name.values()))
    log_names = [sheet.name for sheet in sheets if all(_is_event_log(table) for _, table in sheet.blocks)]
    if len(log_names) == len(sheets):
        log_names = []
    return ParsedFile(
        sheets=[sheet for sheet in sheets if sheet.name not in log_names],
        reason_by_skipped_sheet=dict.fromkeys(error_by_sheet_name, "no table")
        | dict.fromkeys(log_names, "an instrument's event log")
        | {name: "results that Elute computed" for name in sheet_names if name in result_names},
        grids=grids,
    )


def _extract_tables(grid: Grid, selection: Selection) -> list[tuple[str, RawTable]]:
    """Return the tables of `grid`, which is cropped to `selection`."""
    if selection.cells is not None and not any(is_filled(cell) for row in grid.rows for cell in row):
        raise DataError(f"{grid.label} is empty in {selection.cells}. Check `cells`.", location=grid.label)
    return extract_sheet_tables(grid, selection.header_row)


def _is_event_log(table: RawTable) -> bool:
    """Return whether `table` is an instrument's log: events and their times, without a column of plain numbers."""
    if not any(header.casefold() in _EVENT_HEADERS for header in table.headers):
        return False
    columns = ColumnParser(table)
    other_headers = [header for header in table.headers if classify_header(header) is not ColumnKind.TIME]
    return not any(map(columns.has_only_plain_numbers, other_headers))


def _has_many_numbers(grid: Grid) -> bool:
    number_count = sum(isinstance(cell, float) for row in grid.rows[:NUMBER_SEARCH_ROW_COUNT] for cell in row)
    return number_count > MAX_SKIPPED_SHEET_NUMBER_COUNT


def _declare_time_unit(parsed_file: ParsedFile, time_unit: str) -> ParsedFile:
    """Return a copy of `parsed_file` in which every table has `time_unit` as its declared unit."""
    sheets = [
        sheet._replace(
            blocks=[(caption, replace(table, declared_time_unit=time_unit)) for caption, table in sheet.blocks]
        )
        for sheet in parsed_file.sheets
    ]
    return parsed_file._replace(sheets=sheets)
