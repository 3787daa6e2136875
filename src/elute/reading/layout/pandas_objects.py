"""Conversion of a DataFrame or Series to a table, with the times in its index as a column."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.units import find_time_unit
from elute.data.header_patterns import ColumnKind, classify_assay_header, classify_header
from elute.reading.io.limits import check_table_size
from elute.reading.layout.blocks import convert_dataframe_columns
from elute.reading.layout.raw_table import RawTable, encode_addresses
from elute.reading.layout.row_filters import remove_statistic_rows
from elute.reading.layout.time_index import LABEL_KINDS, convert_index_times, find_time_level
from elute.reading.layout.wide_to_long import is_time_column
from elute.reading.parsing.cells import normalize_cell
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import infer_quantity_header, parse_column_label

# Headers for what pandas left without a name.
DEFAULT_TIME_HEADER = "Time"
DEFAULT_VALUE_HEADER = "Release"
DEFAULT_LABEL_HEADERS = ("Formulation", "Replicate", "Sample")


def build_pandas_table(
    data: pd.DataFrame | pd.Series,
    name: str,
    *,
    assigned_names: Collection[str] = (),
    time_name: str | None = None,
    duration_unit: str | None = None,
    stack_curves: bool = False,
) -> RawTable:
    """Convert `data` to a table. An index with times or curve labels becomes columns; any other is ignored.

    Parameters
    ----------
    data
        A DataFrame, or a Series of readings.
    name
        What messages call `data`.
    assigned_names
        The columns that have a role.
    time_name
        The time column that the user named or that a model expects, or None.
    duration_unit
        The unit for an index of durations or timestamps whose name states none. By default it suits their span.
    stack_curves
        Whether to return the long layout if the column labels of `data` state which curve each column is.
    """
    is_unnamed_series = isinstance(data, pd.Series) and data.name is None
    frame = data
    if isinstance(frame, pd.Series):
        frame = frame.to_frame(DEFAULT_VALUE_HEADER) if is_unnamed_series else frame.to_frame()
    table = convert_dataframe_columns(frame, name)
    if is_unnamed_series:
        table = replace(table, generated_headers=frozenset(table.headers))
    time_level = find_time_level(frame.index, table, time_name, assigned_names)
    if time_level is None:
        if stack_curves and (label_levels := _find_curve_label_levels(frame.index, table)):
            table = convert_dataframe_columns(frame.reset_index(level=label_levels), name)
        return remove_statistic_rows(table)

    value_headers = table.headers
    table = _insert_index_columns(table, frame.index, time_level, duration_unit)
    table = remove_statistic_rows(table)
    if stack_curves and not any(table.find_header(column) in value_headers for column in assigned_names):
        return _stack_labeled_columns(table, value_headers, frame.columns)
    return table


def _find_curve_label_levels(index: pd.Index, table: RawTable) -> list[int]:
    """Return the levels of `index` that label the curves of `table`, by a name that is not among its columns."""
    levels = [
        level
        for level, name in enumerate(index.names)
        if isinstance(name, str) and classify_header(name) in LABEL_KINDS and table.find_header(name) is None
    ]
    if levels and any(is_time_column(table, header) for header in table.headers):
        return levels
    return []


def _insert_index_columns(table: RawTable, index: pd.Index, time_level: int, duration_unit: str | None) -> RawTable:
    """Prepend each level of `index` to `table` as a column, unless it is a column already."""
    row_count = len(index)
    original_table = table
    table = replace(table, frame=table.frame.reset_index(drop=True))
    label_levels = [level for level in range(index.nlevels) if level != time_level]
    for level in [time_level, *reversed(label_levels)]:
        level_values = index.get_level_values(level)
        values = level_values.to_numpy()
        level_name = "" if level_values.name is None else normalize_cell(level_values.name)
        if level != time_level:
            if table.find_header(level_name):
                continue
            header = level_name or _get_default_label_header(table, label_levels.index(level))
        elif level_values.dtype.kind in "mM":
            times = convert_index_times(index, level, original_table, find_time_unit(level_name) or duration_unit)
            values = times.values
            is_time_name = classify_header(level_name) is ColumnKind.TIME and find_time_unit(level_name)
            header = level_name if is_time_name else table.get_unique_header(f"{DEFAULT_TIME_HEADER} ({times.unit})")
            aliases = {level_name: header} if level_name else {}
            table = replace(table, declared_time_unit=times.unit, header_aliases=aliases)
            if level_values.dtype.kind == "M":
                table = table.with_notes(f"Read the index as the time in {times.unit} since its first timestamp.")
        else:
            header = level_name or DEFAULT_TIME_HEADER
            if not level_name:
                table = table.with_notes("Read the unnamed index as time.")

        column_index = len(table.headers)
        sheet = table.source_sheets[0]
        table = table.with_column(header, values, encode_addresses(np.arange(row_count), column_index), prepend=True)
        table = replace(
            table,
            source_sheets=(replace(sheet, header_by_column={**sheet.header_by_column, column_index: header}),),
            header_parts={**table.header_parts, header: ("", header)},
            generated_headers=table.generated_headers if level_name else table.generated_headers | {header},
        )
    return table


def _get_default_label_header(table: RawTable, position: int) -> str:
    """Return a header that is new to `table` for its unnamed level of labels at `position`."""
    return table.get_unique_header(*DEFAULT_LABEL_HEADERS[min(position, len(DEFAULT_LABEL_HEADERS) - 1) :])


def _stack_labeled_columns(table: RawTable, value_headers: list[str], column_labels: pd.Index) -> RawTable:
    """Stack the columns `value_headers` of `table` as curves, with a column for each level of `column_labels`.

    Return `table` unchanged if the labels are like the headers of a file, which the layout heuristics interpret.
    """
    levels = [column_labels.get_level_values(level) for level in range(column_labels.nlevels)]
    value_header = DEFAULT_VALUE_HEADER
    # A pivot table without `values` has the header of the readings as its first level.
    if len(levels) > 1 and levels[0].nunique() == 1 and _is_quantity_or_statistic(normalize_cell(levels[0][0])):
        value_header = normalize_cell(levels.pop(0)[0])
    if not _has_curve_labels(table, value_headers, levels):
        return table

    row_count = len(table.frame)
    index_headers = [header for header in table.headers if header not in value_headers]
    check_table_size(table.name, row_count * len(value_headers), len(index_headers) + len(levels) + 1)
    long_table = table.select_columns(index_headers).select_rows(np.tile(np.arange(row_count), len(value_headers)))
    addresses = np.concatenate([table.addresses[header] for header in value_headers])
    generated_headers = set(table.generated_headers)
    for position, level in reversed(list(enumerate(levels))):
        if level.name is None:
            header = _get_default_label_header(long_table, position)
            generated_headers.add(header)
        else:
            header = long_table.get_unique_header(normalize_cell(level.name))
        long_table = long_table.with_column(header, np.repeat(level.to_numpy(), row_count), addresses, prepend=True)
    values = pd.concat([table.frame[header] for header in value_headers], ignore_index=True)
    long_table = long_table.with_column(value_header, values, addresses)
    if value_header == DEFAULT_VALUE_HEADER:
        generated_headers.add(value_header)
    long_table = replace(
        long_table,
        header_parts={header: ("", header) for header in long_table.headers},
        generated_headers=frozenset(generated_headers),
    )
    # Curves with different sampling times are padded with missing values.
    has_reading = values.notna().to_numpy()
    return long_table.select_rows(has_reading) if has_reading.any() else long_table


def _has_curve_labels(table: RawTable, value_headers: list[str], levels: list[pd.Index]) -> bool:
    """Return whether `levels`, the column labels of `value_headers` in `table`, name curves and nothing else."""
    first_level = levels[0]
    is_explicit = len(levels) > 1 or first_level.name is not None or first_level.dtype.kind in "iuf"
    if not is_explicit and len(value_headers) > 1:
        return False
    if any(_is_quantity_or_statistic(normalize_cell(label)) for level in levels for label in level.unique()):
        return False
    columns = ColumnParser(table)
    if not is_explicit and classify_header(value_headers[0]) in (ColumnKind.CONDITION, ColumnKind.REMARK):
        return False
    return all(columns.has_measurements(header) or table.frame[header].isna().all() for header in value_headers)


def _is_quantity_or_statistic(label: str) -> bool:
    """Return whether `label` says what its column measures, as "Release (%)", "Absorbance" and "SD" do."""
    if classify_header(label) is ColumnKind.RELEASE or classify_assay_header(label):
        return True
    return bool(infer_quantity_header(label) or parse_column_label(label).statistic)
