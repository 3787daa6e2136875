"""What became of every cell of a file: the role of each of its columns, and the reason for each skipped range."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.typing import IntArray
from elute.core.units import find_time_unit
from elute.data.header_patterns import ColumnKind, classify_header, find_bracketed_unit
from elute.data.traces import Traces
from elute.inspection.result import Inspection
from elute.inspection.sheet_account import LEFT_OUT, SheetAccount, SkippedCells, SourceColumn
from elute.inspection.skipped_cells import BlockExtent, find_skipped_cells, format_range
from elute.inspection.summary import list_column_units
from elute.reading.builders.traces import find_time_headers
from elute.reading.builders.traces.columns import assign_trace_columns
from elute.reading.io.excel import list_sheet_names
from elute.reading.layout.curve_columns import is_derived_header
from elute.reading.layout.raw_table import RawTable, format_column_letters
from elute.reading.parsing.value_units import find_header_unit
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.source.cache import CachedFile
from elute.reading.source.file_roles import get_file_roles
from elute.reading.source.sheets import RECORD_HEADER_PATTERN

# The roles whose cells reshaping moves into one column, in order of precedence. Other generated columns only borrow
# the addresses of these.
_STACKED_ROLES = ("target", "reading", "time", "scatter")
_UNIT_HEADER_PATTERN = re.compile(r"(?i)(?<![a-z])(?:units?|uom)(?![a-z])")
_LEFT_OUT_NOTE_PATTERN = re.compile(r"Left out (?P<names>'.+'): (?P<reason>[^`]+?)(?: \(`.*|\. .*|\.)", re.DOTALL)


class LongColumn(NamedTuple):
    """A column of the long table: its header, role and unit, and the reason if it is left out."""

    header: str
    role: str
    unit: str
    reason: str


class BlockUsage(NamedTuple):
    """The rows of one table of a sheet that were read, and the long column for each of its headers that was."""

    row_numbers: IntArray
    long_column_by_header: Mapping[str, LongColumn]


@dataclass(frozen=True, kw_only=True)
class TableUsage:
    """The source cells of a long table, by the identity of their `SourceSheet`.

    Attributes
    ----------
    table
        The long table.
    long_columns
        The description of each of its columns, by header.
    headers_by_source
        The long headers that have cells from each source column, by the sheet's identity and the column's index.
    row_numbers_by_sheet
        The source rows of the long table.
    """

    table: RawTable
    long_columns: Mapping[str, LongColumn]
    headers_by_source: Mapping[tuple[object, int], list[str]]
    row_numbers_by_sheet: Mapping[object, IntArray]

    @classmethod
    def from_table(cls, table: RawTable, long_columns: Mapping[str, LongColumn]) -> "TableUsage":
        """Trace the cells of `table` to their sources."""
        headers_by_source: dict[tuple[object, int], list[str]] = {}
        row_number_parts: dict[object, list[IntArray]] = {}
        for header in long_columns:
            sources = table.list_source_columns(header)
            is_new_sheet = any(sheet.identity not in row_number_parts for sheet, _ in sources)
            for sheet, column_index in sources:
                headers_by_source.setdefault((sheet.identity, column_index), []).append(header)
            if is_new_sheet or long_columns[header].role in _STACKED_ROLES:
                row_numbers = table.get_row_numbers(header)
                for index, rows in pd.Series(row_numbers).groupby(table.get_sheet_indices(header)).indices.items():
                    identity = table.source_sheets[index].identity  # type: ignore[call-overload]
                    row_number_parts.setdefault(identity, []).append(pd.unique(row_numbers[rows]))
        return cls(
            table=table,
            long_columns=long_columns,
            headers_by_source=headers_by_source,
            row_numbers_by_sheet={key: np.unique(np.concatenate(parts)) for key, parts in row_number_parts.items()},
        )

    def find_block_usage(self, block: RawTable) -> BlockUsage | None:
        """Return what the long table has of the raw table `block`, or None if it has nothing."""
        sheet = block.source_sheets[0]
        if sheet.identity not in self.row_numbers_by_sheet:
            return None
        long_column_by_header = {}
        spectral_headers = set(self.table.spectral_headers)
        for column_index, header in sheet.header_by_column.items():
            long_headers = self.headers_by_source.get((sheet.identity, column_index), [])
            if header in spectral_headers:
                long_column_by_header[header] = LongColumn(header="", role="spectrum", unit="", reason="")
            elif (long_column := self._select_long_column(header, long_headers)) is not None:
                long_column_by_header[header] = long_column
        return BlockUsage(self.row_numbers_by_sheet[sheet.identity], long_column_by_header)

    def _select_long_column(self, source_header: str, long_headers: list[str]) -> LongColumn | None:
        """Return that of `long_headers`, which share the addresses of `source_header`, which holds its cells."""
        if not long_headers:
            return None
        header = self.table.find_header(source_header)
        if header in long_headers:
            return self.long_columns[header]
        candidates = [self.long_columns[header] for header in long_headers]
        stacked_columns = (column for role in _STACKED_ROLES for column in candidates if column.role == role)
        return next(stacked_columns, candidates[-1])


def describe_long_columns(inspection: Inspection, ignored_headers: Sequence[str]) -> dict[str, LongColumn]:
    """Describe the columns of `inspection`. One that is left out is among `ignored_headers`, or its notes say why."""
    matches = list(filter(None, map(_LEFT_OUT_NOTE_PATTERN.fullmatch, inspection.notes)))
    unit_by_header = list_column_units(inspection)
    has_roles = inspection.dataset is not None or inspection.profiles is not None
    default_reason = "no role in any analysis" if has_roles else "roles need a valid column of results"
    long_columns = {}
    for header, role, distinct_count in inspection.columns[["column", "role", "distinct"]].itertuples(index=False):
        reason = "as asked" if header in ignored_headers else ""
        if role == LEFT_OUT and not reason:
            reason = next((match["reason"] for match in matches if f"'{header}'" in match["names"]), "")
            reason = reason or {0: "empty", 1: "constant"}.get(distinct_count, default_reason)
        unit = unit_by_header.get(header) or find_bracketed_unit(header) or ""
        long_columns[header] = LongColumn(header=header, role=role, unit=unit, reason=reason)
    return long_columns


def find_trace_usage(block: RawTable, traces: Traces, overrides: RoleOverrides) -> BlockUsage:
    """Return the roles that the columns of the raw table `block` have in `traces`, which were read with `overrides`."""
    overrides = overrides.with_file_roles(block)
    time_headers = find_time_headers(block, overrides)
    ignored_headers = set(map(block.find_header, overrides.ignore))
    columns = assign_trace_columns(block, overrides, None)
    long_columns = {}
    for header in block.headers:
        long_column = LongColumn(header="", role=LEFT_OUT, unit="", reason="neither a signal nor the name of a run")
        if header in ignored_headers:
            long_column = long_column._replace(reason="as asked")
        elif header in time_headers:
            long_column = LongColumn(traces.time_name, "time", find_time_unit(traces.time_name) or "", "")
        elif header in columns.signal_headers:
            long_column = LongColumn(traces.value_name, "reading", find_bracketed_unit(traces.value_name) or "", "")
        elif header in traces.run_labels:
            role = "power" if header == traces.power_column else "id"
            long_column = LongColumn(header, role, find_bracketed_unit(header) or "", "")
        long_columns[header] = long_column
    return BlockUsage(block.get_row_numbers(block.headers[0]), long_columns)


def account_for_file(
    file: CachedFile, default_sheet: str | None, find_usage: Callable[[RawTable], BlockUsage | None]
) -> Iterator[SheetAccount]:
    """Yield an account of each sheet of `file`. `find_usage` returns what was read of one of its raw tables."""
    parsed_file = file.parse_sheets(default_sheet)
    selection = file.get_selection(default_sheet)
    file_name = Path(file).name
    blocks_by_sheet = dict(parsed_file.sheets)
    grid_by_sheet = {grid.sheet_name or "": grid for grid in parsed_file.grids}
    ignored_names = get_file_roles(file).get("ignore", [])
    for name in grid_by_sheet or blocks_by_sheet:
        blocks = [block for _, block in blocks_by_sheet.get(name, ())]
        usages = list(map(find_usage, blocks))
        grid = grid_by_sheet.get(name)
        if not any(usages):
            reason = parsed_file.reason_by_skipped_sheet.get(name, "another sheet holds the measurements")
            yield _build_skipped_account(file_name, name, reason)
            continue
        extents = [_measure_block(block, usage) for block, usage in zip(blocks, usages, strict=True)]
        columns = [
            column
            for block, usage, extent in zip(blocks, usages, extents, strict=True)
            if usage is not None
            for column in _describe_source_columns(block, usage, extent, ignored_names)
        ]
        standards = [_measure_block(table, None) for table in blocks[0].source_sheets[0].standards]
        yield SheetAccount(
            file=file_name,
            sheet=name,
            ranges=tuple(extent.format_range() for extent in extents if len(extent.used_rows)),
            columns=tuple(columns),
            skipped=tuple(find_skipped_cells(grid, selection.cell_range, extents, standards)),
        )
    if any(grid_by_sheet):
        reason = "hidden, or no table" if selection.sheet is None else "another sheet was selected"
        for name in list_sheet_names(Path(file)):
            if name not in grid_by_sheet:
                yield _build_skipped_account(file_name, name, reason)


def _build_skipped_account(file_name: str, sheet_name: str, reason: str) -> SheetAccount:
    return SheetAccount(file=file_name, sheet=sheet_name, skipped=(SkippedCells(cells="all", text="", reason=reason),))


def _measure_block(block: RawTable, usage: BlockUsage | None) -> BlockExtent:
    data_rows = block.get_row_numbers(block.headers[0])
    return BlockExtent(
        header_by_column=block.source_sheets[0].header_by_column,
        data_rows=data_rows,
        used_rows=data_rows[:0] if usage is None else data_rows[np.isin(data_rows, usage.row_numbers)],
    )


def _describe_source_columns(
    block: RawTable, usage: BlockUsage, extent: BlockExtent, ignored_names: Sequence[str]
) -> Iterator[SourceColumn]:
    """Yield each column of `block`. Adjacent columns of spectral intensities are one entry."""
    ignored_headers = set(map(block.find_header, ignored_names))
    rows = (int(extent.used_rows.min()), int(extent.used_rows.max()))

    def get_long_column(header: str) -> LongColumn:
        if header in ignored_headers:
            return LongColumn(header="", role=LEFT_OUT, unit="", reason="as asked")
        long_column = usage.long_column_by_header.get(header)
        if long_column is None and _UNIT_HEADER_PATTERN.search(header):
            return LongColumn(header="", role="unit", unit="", reason="")
        return long_column or LongColumn(header="", role=LEFT_OUT, unit="", reason=_explain_dropped_column(header))

    def get_group_key(entry: tuple[int, str]) -> int | None:
        return None if get_long_column(entry[1]).role == "spectrum" else entry[0]

    for _, group in groupby(extent.header_by_column.items(), get_group_key):
        indices, headers = zip(*group, strict=True)
        long_column = get_long_column(headers[0])
        unit = long_column.unit
        if long_column.role in _STACKED_ROLES:
            # The long table may be in another unit, to which this column was converted.
            find_unit = find_time_unit if long_column.role == "time" else find_header_unit
            unit = find_unit(headers[0]) or (long_column.role == "time" and block.declared_time_unit) or unit
        yield SourceColumn(
            letter=":".join(dict.fromkeys(map(format_column_letters, (indices[0], indices[-1])))),
            cells=format_range(rows, (indices[0], indices[-1])),
            header=" to ".join(dict.fromkeys((headers[0], headers[-1]))),
            role=long_column.role,
            unit=unit,
            read_as=long_column.header,
            reason=long_column.reason,
        )


def _explain_dropped_column(header: str) -> str:
    """Return why reshaping omits the column `header`."""
    if classify_header(header) is ColumnKind.SPREAD:
        return "the scatter of other columns"
    if is_derived_header(header):
        return "a limit, or computed from other columns"
    if classify_header(header) is ColumnKind.TIME:
        return "another column holds the sampling times"
    if RECORD_HEADER_PATTERN.fullmatch(header):
        return "only some sheets have it"
    return "a statistic of other columns"
