"""Check of the blocks of rows that repeat the same times, with nothing that says whether they are replicates."""

from dataclasses import replace

import numpy as np

from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.typing import BoolArray, IntArray
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.layout.choices import AUTO, PRODUCTS, REPLICATES
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.replicate_scatter import build_numbered_error, compute_scatter
from elute.reading.layout.time_axes import is_time_cell
from elute.reading.layout.wide_columns import BATCH_OUTCOME_KINDS, get_distinct_texts, get_row_codes, has_readings
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import parse_column_label, split_replicate_labels

# Two curves that differ by 10 points, and so fail the f2 test, have an SD of 7%. Without a name that suggests
# replicates, the limit is below that.
MAX_UNNAMED_BLOCK_SCATTER = 0.06


def label_repeated_blocks(table: RawTable, time_header: str, choice: str | None) -> RawTable:
    """Number the blocks of `table` in a column "Section", if they are products that no column distinguishes.

    A block starts where the times under `time_header` start again. `choice` is the option `blocks`. If it is None,
    blocks that differ more than replicates do raise `AmbiguousInputError`.
    """
    if choice == REPLICATES:
        return table
    columns = ColumnParser(table)
    time_codes = get_row_codes(columns, time_header)
    # The codes are in order of first occurrence, so they increase along the first curve.
    is_start = np.r_[True, (np.diff(time_codes) < 0) & (time_codes[1:] >= 0)]
    if is_start.sum() < 2:
        return table
    headers = [header for header in table.headers if header != time_header]
    unit_headers = [header for header in headers if _is_unit_column(columns, header)]
    point_codes = factorize_rows([time_codes, *(get_row_codes(columns, name) for name in unit_headers)], len(is_start))
    if unit_headers:
        is_start &= point_codes == point_codes[0]
    block_codes = np.cumsum(is_start) - 1
    reading_headers = []
    for header in headers:
        if header in unit_headers or classify_header(header) in (ColumnKind.REMARK, ColumnKind.SPREAD):
            continue
        codes = get_row_codes(columns, header)
        is_constant = _is_constant_within(codes, block_codes)
        if classify_header(header) in NAME_KINDS or is_constant or not has_readings(columns, header):
            if 0 < codes.max() < len(codes) - 1:
                return table  # The column can distinguish the blocks.
        elif parse_column_label(header).statistic in ("", "mean"):
            reading_headers.append(header)
    kinds = set(map(classify_header, reading_headers))
    # Beside outcomes such as size, the rows are batches, and the time is a setting.
    has_batches = ColumnKind.RELEASE not in kinds and not kinds.isdisjoint(BATCH_OUTCOME_KINDS)
    if not block_codes.any() or not reading_headers or has_batches:
        return table
    if choice != PRODUCTS:
        # A row of tablet weights would set the scale of the scatter.
        has_time = np.array([*map(is_time_cell, get_distinct_texts(columns, time_header)), False])[time_codes]
        scatter = _compute_block_scatter(columns, reading_headers, point_codes, has_time)
        if not scatter > MAX_UNNAMED_BLOCK_SCATTER:
            return table
        location = table.format_cell_address(int(np.flatnonzero(is_start)[1]), time_header)
        cause = (
            "The times start again without a name, and the blocks differ more than replicates usually do: their SD is "
            f"{scatter:.0%} of the highest mean."
        )
        if choice != AUTO:
            raise build_numbered_error(cause, location, parameter="blocks")
        return table.with_notes(f"{location}: {cause} Name the blocks if they are not replicates.")
    header = table.get_unique_header("Section")
    names = np.array([f"Table {code + 1}" for code in range(block_codes[-1] + 1)], object)
    table = table.with_column(header, names[block_codes], prepend=True)
    return replace(table, header_parts={**table.header_parts, header: ("", header)})


def _is_unit_column(columns: ColumnParser, header: str) -> bool:
    """Return whether the column `header` names dosage units, by its header or by entries such as "V1"."""
    kind = classify_header(header)
    return kind is ColumnKind.REPLICATE or (kind is ColumnKind.SAMPLE and names_dosage_units(columns, header))


def names_dosage_units(columns: ColumnParser, header: str) -> bool:
    """Return whether every entry under `header` is a unit without a product, such as "V1". Bare numbers are not."""
    labels = split_replicate_labels(get_distinct_texts(columns, header))
    return not columns.is_numeric(header) and all(label.replicate and not label.product for label in labels)


def _is_constant_within(codes: IntArray, block_codes: IntArray) -> bool:
    """Return whether each of `codes` is that of the first row of its block, or -1 for an empty cell."""
    return bool(((codes == codes[find_first_rows(block_codes)][block_codes]) | (codes < 0)).all())


def _compute_block_scatter(
    columns: ColumnParser, headers: list[str], point_codes: IntArray, row_mask: BoolArray
) -> float:
    """Return the scatter of the readings under `headers` among the rows of `row_mask` with equal `point_codes`."""
    values = np.concatenate([np.where(row_mask, columns.coerce_to_numeric(header), np.nan) for header in headers])
    codes = np.concatenate([point_codes + index * len(point_codes) for index in range(len(headers))])
    return float(compute_scatter(values, codes, np.zeros(len(values), int))[0])
