"""Reshaping of a wide table, whose columns of readings are known, into a table with one row for each reading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elute.core.exceptions import DataError
from elute.core.grouping import forward_fill_codes
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.typing import BoolArray, IntArray
from elute.core.units import find_time_unit
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.io.limits import check_table_size
from elute.reading.layout.column_groups import group_reading_columns, label_replicates
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.wide_columns import HeaderTime, ReadingColumn, get_distinct_texts, get_row_codes
from elute.reading.parsing.cells import match_number, normalize_cell
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import ReplicateLabel, is_statistic, split_medium_label
from elute.reading.parsing.value_units import find_title_time_unit

# A long table has at least a name, a time and a reading beside the retained columns.
GENERATED_COLUMN_COUNT = 3

_CLOCK_FORMAT_PATTERN = re.compile(r"(?i)[(\[]([hm][a-z]*:[ms][a-z]*)[)\]]")


class _GeneratedColumn(NamedTuple):
    """The cells of a column of the long table, and their addresses in the file if they were copied from it."""

    values: NDArray[np.generic]
    addresses: IntArray | None = None


@dataclass(frozen=True, kw_only=True)
class _MeltIndex:
    """The source of each row of the long table.

    Attributes
    ----------
    wide_table
        The table that is melted.
    first_columns
        The first column of each column group.
    row_indices, group_indices
        For each row of the long table, its row in `wide_table` and its column group.
    """

    wide_table: RawTable
    first_columns: list[ReadingColumn]
    row_indices: IntArray
    group_indices: IntArray

    def gather_cells(self, headers: Sequence[str | None]) -> _GeneratedColumn:
        """Collect the cells of `headers`, one for each group. None gives empty cells at the group's first column."""
        frame = self.wide_table.frame
        values = np.array(
            [frame[header].to_numpy(object) if header else np.full(len(frame), "", object) for header in headers]
        )
        addresses = np.array(
            [
                self.wide_table.addresses[header or first_column.header]
                for header, first_column in zip(headers, self.first_columns, strict=True)
            ]
        )
        return _GeneratedColumn(
            values=values[self.group_indices, self.row_indices],
            addresses=addresses[self.group_indices, self.row_indices],
        )

    def repeat_values(self, group_values: Sequence[object]) -> NDArray[np.generic]:
        """Return, for each row of the long table, its group's entry of `group_values`."""
        return np.array(group_values, object)[self.group_indices]


def melt_table(table: RawTable, reading_columns: list[ReadingColumn], dropped_headers: list[str]) -> RawTable:
    """Reshape `table` so that each row has one curve's `reading_columns` at one time.

    The columns `dropped_headers` are omitted, and all others are repeated. Every cell keeps its address.
    """
    source_time_headers = {column.time for column in reading_columns if isinstance(column.time, str)}
    consumed_headers = {*dropped_headers, *source_time_headers, *(column.header for column in reading_columns)}
    retained_headers = [header for header in table.headers if header not in consumed_headers]
    grouped = group_reading_columns(reading_columns, table.title)
    if not grouped.groups:
        raise DataError(
            f"{table.name} has no column of readings: {format_names(grouped.skipped_headers)} were read as statistics. "
            "If they are readings, remove words such as 'SD' or 'CV' from their headers.",
            location=table.name,
        )
    table = _forward_fill_names(table, retained_headers)
    check_table_size(
        f"{table.name}, as a row for each reading,",
        len(table.frame) * len(grouped.groups),
        len(retained_headers) + GENERATED_COLUMN_COUNT,
    )
    labels = label_replicates(grouped.first_columns)
    index = _build_melt_index(table, grouped.first_columns, labels)
    # Repeating the columns of readings too would take memory quadratic in their number. One column supplies the
    # default addresses.
    repeated_headers = retained_headers or [grouped.first_columns[0].header]
    long_table = table.select_columns(repeated_headers).select_rows(index.row_indices)
    retained_table = long_table.select_columns(retained_headers)

    generated_columns = _build_label_columns(index, labels, retained_table)
    time_header, time_column = _build_time_column(index)
    time_header = retained_table.get_unique_header(time_header)
    generated_columns[time_header] = time_column
    for quantity in grouped.quantities:
        source_headers = [group[quantity].header if quantity in group else None for group in grouped.groups]
        generated_columns[retained_table.get_unique_header(quantity)] = index.gather_cells(source_headers)
    for header, column in generated_columns.items():
        long_table = long_table.with_column(header, pd.Series(column.values, dtype=object), column.addresses)

    long_table = long_table.select_columns([*retained_headers, *generated_columns])
    long_table = _remove_empty_rows(long_table, time_header, retained_table.get_unique_header(grouped.quantities[0]))
    long_table = replace(
        long_table,
        generated_headers=frozenset(generated_columns),
        header_aliases=dict.fromkeys(_list_time_aliases(index), time_header),
    )
    skipped_headers = [*grouped.skipped_headers, *dropped_headers]
    if skipped_headers:
        note = f"Skipped the columns {format_names(skipped_headers)}."
        # A column that only its values or an ambiguous name mark as a statistic could be a curve.
        is_certain = all(is_statistic(table.header_parts[header][1]) for header in skipped_headers)
        return long_table.with_notes(MinorNote(note) if is_certain else note)
    return long_table


def _build_melt_index(table: RawTable, first_columns: list[ReadingColumn], labels: list[ReplicateLabel]) -> _MeltIndex:
    """Order the cells of `table` so that the readings of each curve are consecutive."""
    row_count = len(table.frame)
    row_indices = np.tile(np.arange(row_count), len(first_columns))
    group_indices = np.repeat(np.arange(len(first_columns)), row_count)
    if isinstance(first_columns[0].time, HeaderTime):
        label_codes, _ = pd.factorize(np.array(["\n".join(label) for label in labels], object))
        sort_order = np.lexsort((group_indices, label_codes[group_indices], row_indices))
        row_indices = row_indices[sort_order]
        group_indices = group_indices[sort_order]
    return _MeltIndex(
        wide_table=table, first_columns=first_columns, row_indices=row_indices, group_indices=group_indices
    )


def _build_label_columns(
    index: _MeltIndex, labels: list[ReplicateLabel], retained_table: RawTable
) -> dict[str, _GeneratedColumn]:
    """Build the non-empty columns of medium, product, replicate and remark, with headers new to `retained_table`."""
    values_by_header = {}
    products = [label.product for label in labels]
    medium_labels = [split_medium_label(product) for product in products]
    has_condition = any(classify_header(header) is ColumnKind.CONDITION for header in retained_table.headers)
    if not has_condition and all(label.medium for label in medium_labels):
        products = [label.product for label in medium_labels]
        values_by_header["Medium"] = [label.medium for label in medium_labels]
    values_by_header[retained_table.get_unique_header("Formulation", "Sample")] = products
    values_by_header[retained_table.get_unique_header("Replicate")] = [label.replicate for label in labels]
    values_by_header[retained_table.get_unique_header("Remark")] = [
        column.label.remark for column in index.first_columns
    ]
    return {
        header: _GeneratedColumn(values=index.repeat_values(values))
        for header, values in values_by_header.items()
        if any(values)
    }


def _build_time_column(index: _MeltIndex) -> tuple[str, _GeneratedColumn]:
    """Return the header and the cells of the long table's time column."""
    header_times = [column.time for column in index.first_columns if isinstance(column.time, HeaderTime)]
    if header_times:
        return _build_time_column_from_headers(index, header_times)
    return _build_time_column_from_columns(index, [str(column.time) for column in index.first_columns])


def _build_time_column_from_headers(index: _MeltIndex, times: list[HeaderTime]) -> tuple[str, _GeneratedColumn]:
    """Build the time column from each group's entry of `times`. If their units differ, each cell states its unit."""
    addresses = index.gather_cells([None] * len(times)).addresses
    if times[0].clock_text:
        # The format is resolved later, as for a column of clock times.
        table = index.wide_table
        statement = f"{table.title}\n{table.header_parts[index.first_columns[0].header][0]}"
        match = _CLOCK_FORMAT_PATTERN.search(statement)
        header = _format_time_header(match[1] if match else find_title_time_unit(statement))
        return header, _GeneratedColumn(index.repeat_values([time.clock_text for time in times]), addresses)
    # Time zero is the same in every unit.
    time_units = {time.unit for time in times if time.value}
    values: list[float | str]
    if len(time_units) == 1:
        unit = time_units.pop() or find_title_time_unit(index.wide_table.title)
        values = [time.value for time in times]
    else:
        unit = None
        values = [f"{time.value:.12g} {time.unit}" if time.unit else time.value for time in times]
    return _format_time_header(unit), _GeneratedColumn(values=index.repeat_values(values), addresses=addresses)


def _build_time_column_from_columns(index: _MeltIndex, time_headers: list[str]) -> tuple[str, _GeneratedColumn]:
    """Stack the columns `time_headers`, one for each group. If their units differ, each cell states its unit."""
    table = index.wide_table
    column = index.gather_cells(time_headers)
    time_units = [_get_time_unit(table, header) for header in time_headers]
    if len(set(time_units) - {None}) > 1:
        texts = [
            _append_unit(cell, time_units[group_index])
            for cell, group_index in zip(column.values, index.group_indices, strict=True)
        ]
        column = column._replace(values=np.array(texts))

    first_header = time_headers[0]
    upper, lower = table.header_parts[first_header]
    if classify_header(first_header) is ColumnKind.TIME and upper in ("", first_header):
        return first_header, column
    if classify_header(lower) is ColumnKind.TIME:
        return lower, column
    return _format_time_header(time_units[0]), column


def _get_time_unit(table: RawTable, header: str) -> str | None:
    """Return the unit of the time column `header`, ignoring a product's name such as "3 months" above it."""
    _, lower = table.header_parts[header]
    return find_time_unit(lower if classify_header(lower) is ColumnKind.TIME else header)


def _append_unit(cell: object, unit: str | None) -> str:
    text = normalize_cell(cell)
    return f"{text} {unit}" if unit and match_number(text) else text


def _format_time_header(unit: str | None) -> str:
    return f"Time ({unit})" if unit else "Time"


def _list_time_aliases(index: _MeltIndex) -> list[str]:
    """Return every name by which the user can refer to a time column of the wide table."""
    headers = [column.time for column in index.first_columns if isinstance(column.time, str)]
    return [*headers, *(alias for alias, header in index.wide_table.header_aliases.items() if header in headers)]


def _remove_empty_rows(table: RawTable, time_header: str, value_header: str) -> RawTable:
    """Remove the rows that have neither a time nor a reading, which pad curves of unequal length."""
    columns = ColumnParser(table)
    return table.select_rows((get_row_codes(columns, time_header) >= 0) | (get_row_codes(columns, value_header) >= 0))


def _forward_fill_names(table: RawTable, headers: list[str]) -> RawTable:
    """Fill down the names among the columns `headers`, and other columns that are filled only where a name is."""
    columns = ColumnParser(table)
    empty_masks = {
        header: get_row_codes(columns, header) < 0
        for header in headers
        if classify_header(header) is not ColumnKind.REMARK
    }
    empty_masks = {header: is_empty for header, is_empty in empty_masks.items() if is_empty.any()}
    name_headers = [header for header, is_empty in empty_masks.items() if _is_block_name(columns, header, is_empty)]
    if not name_headers:
        return table
    is_block_start = np.any([~empty_masks[header] for header in name_headers], axis=0)
    row_indices = np.arange(len(table.frame))
    for header, is_empty in empty_masks.items():
        if header in name_headers:
            is_source = ~is_empty
        elif is_empty[~is_block_start].all():
            is_source = is_block_start
        else:
            continue
        source_rows = forward_fill_codes(np.where(is_source, row_indices, -1))
        values = table.frame[header].to_numpy(object)[source_rows]
        table = table.with_column(header, values, table.addresses[header][source_rows])
    return table.with_notes(MinorNote("Copied names down from the first row of each block."))


def _is_block_name(columns: ColumnParser, header: str, is_empty: BoolArray) -> bool:
    """Return whether the column `header`, whose empty cells are `is_empty`, names blocks of rows on their first row."""
    if is_empty[0]:
        return False
    kind = classify_header(header)
    if kind in NAME_KINDS or (header == columns.table.headers[0] and not columns.has_measurements(header)):
        return True
    filled_count = int((~is_empty).sum())
    has_unique_values = len(get_distinct_texts(columns, header)) == filled_count
    return kind is ColumnKind.CONDITION and has_unique_values and filled_count <= len(is_empty) / 2
