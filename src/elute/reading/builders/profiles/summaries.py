"""Detection of the tables that only repeat the means of the replicates in other tables of the same file."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.header_patterns import NAME_KINDS, classify_header
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.curve_ids.identification import IdentifiedCurves
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS

# Heuristic: fewer points can agree with a mean by chance.
MIN_MATCHING_POINT_COUNT = 3
# A mean that is shown with three digits, or computed from unrounded readings, is within this fraction of the highest.
MEAN_TOLERANCE = 0.002
# A mean that is shown as a whole percentage is within this of its value.
INTEGER_TOLERANCE = 0.501
# Heuristic: a summary has at most this many curves, and a file that has one at most this many sampling times. The
# limits keep the comparison fast.
MAX_SUMMARY_CURVE_COUNT = 100
MAX_TIME_COUNT = 200


def find_summary_rows(
    columns: ColumnParser,
    value_header: str,
    readings: pd.DataFrame,
    identify_rows: Callable[[IntArray], IdentifiedCurves],
) -> BoolArray:
    """Return a mask of the `readings` of each block or sheet whose curves are all means of replicates in another.

    `readings` has the columns "time" and "value", and is indexed by the rows of `columns` whose cells under
    `value_header` it holds. `identify_rows` assigns rows to curves. A note names each such table.
    """
    table = columns.table
    if len(table.source_sheets) == 1 or readings["time"].nunique() > MAX_TIME_COUNT:
        return np.zeros(len(readings), bool)
    row_indices = readings.index.to_numpy()
    file_codes = columns.factorize_column("File").codes[row_indices] if "File" in table.headers else 0
    readings = readings.assign(table=table.get_sheet_indices(value_header)[row_indices], file=file_codes)
    # The names and empty cells of a summary would hide the replicates of the other tables, so tables of different
    # layouts are identified separately. If that finds none, the smallest table is separated too.
    layout_codes = _factorize_layouts(columns, readings)
    summary_indices = _list_summary_tables(readings, layout_codes, identify_rows)
    row_counts = readings["table"].value_counts()
    if not summary_indices and row_counts.iloc[-1] < row_counts.iloc[0]:
        is_smallest = readings["table"] == row_counts.index[-1]
        summary_indices = _list_summary_tables(readings, np.where(is_smallest, -1, layout_codes), identify_rows)
    for index in summary_indices:
        location = table.format_cell_address(int(readings.index[readings["table"] == index][0]), value_header)
        columns.add_note(f"Skipped the table at {location}, which repeats the means of replicates in another table.")
    return readings["table"].isin(summary_indices).to_numpy()


def _list_summary_tables(
    readings: pd.DataFrame, layout_codes: IntArray, identify_rows: Callable[[IntArray], IdentifiedCurves]
) -> list[int]:
    """Return the tables of `readings` that are summaries, identifying curves within each of `layout_codes`."""
    readings = readings.assign(curve=0, profile=0)
    for _, rows in readings.groupby(layout_codes):
        curves, curve_index = identify_rows(rows.index.to_numpy())
        readings.loc[rows.index, "curve"] = curve_index
        readings.loc[rows.index, "profile"] = curves.profile_index[curve_index]
    return [index for _, rows in readings.groupby("file") for index in _find_summary_tables(rows)]


def _factorize_layouts(columns: ColumnParser, readings: pd.DataFrame) -> IntArray:
    """Return codes for `readings` that are equal for tables which fill the same columns, with names or numbers."""
    masks = []
    for header in set(columns.table.headers).difference(SOURCE_HEADERS):
        masks.append(columns.factorize_column(header).codes >= 0)
        if classify_header(header) in NAME_KINDS:
            masks.append(~np.isnan(columns.coerce_to_numeric(header)))
    cells = pd.DataFrame(np.transpose(masks)[readings.index])
    table_masks = cells.groupby(readings["table"].to_numpy()).transform("any").to_numpy(int)
    return factorize_rows(list(table_masks.T), len(readings))


def _find_summary_tables(readings: pd.DataFrame) -> list[int]:
    """Return the entries of the column "table" of `readings`, which are from one file, whose curves are all means."""
    readings = readings[(readings["time"] > 0) & readings["value"].notna()]
    curve_counts = readings.groupby(["table", "profile"])["curve"].nunique()
    if curve_counts.empty or curve_counts.max() == 1:
        return []
    means = readings.pivot_table("value", ["table", "profile"], "time")[curve_counts > 1]
    mean_tables = means.index.get_level_values("table")
    curves = readings.pivot_table("value", ["table", "curve"], "time").reindex(columns=means.columns)
    summary_tables = []
    for table in readings["table"].unique().tolist():
        table_curves = curves.loc[table].to_numpy()
        other_means = means.to_numpy()[mean_tables != table]
        # Each mean occurs once in a summary, whereas units that hardly scatter can all equal another table's mean.
        if len(table_curves) > min(MAX_SUMMARY_CURVE_COUNT, len(other_means)) or curves.loc[table].duplicated().any():
            continue
        if all(_is_mean(curve, other_means) for curve in table_curves):
            summary_tables.append(table)
    return summary_tables


def _is_mean(curve: FloatArray, means: FloatArray) -> bool:
    """Return whether `curve` is a row of `means`, up to rounding, wherever it has a reading."""
    is_known = ~np.isnan(curve)
    readings = curve[is_known]
    tolerance = MEAN_TOLERANCE * np.abs(readings).max() if (readings % 1).any() else INTEGER_TOLERANCE
    is_match = (np.abs(means[:, is_known] - readings) <= tolerance).all(axis=1)
    return len(readings) >= MIN_MATCHING_POINT_COUNT and bool(is_match.any())
