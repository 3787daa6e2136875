"""Join of a table of curves with a table that has one row of descriptors for each formulation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.typing import IntArray
from elute.data.header_patterns import NAME_KINDS, classify_header
from elute.reading.layout.raw_table import RawTable, unify_address_spaces
from elute.reading.parsing.columns import ColumnParser

# Heuristic: a table of descriptors has its names in one of its first columns.
KEY_SEARCH_COLUMN_COUNT = 3


def join_descriptors(table: RawTable, descriptor_table: RawTable) -> RawTable | None:
    """Left-join `descriptor_table` to `table` by a column of names. Return None if no pair of columns matches."""
    columns = ColumnParser(table)
    descriptor_columns = ColumnParser(descriptor_table)
    name_headers = [header for header in table.headers if classify_header(header) in NAME_KINDS]
    for name_header in name_headers:
        for key_header in descriptor_table.headers[:KEY_SEARCH_COLUMN_COUNT]:
            descriptor_rows = _match_rows(columns, name_header, descriptor_columns, key_header)
            if descriptor_rows is not None:
                return _append_descriptors(table, descriptor_table, key_header, descriptor_rows)
    return None


def _match_rows(
    columns: ColumnParser, name_header: str, descriptor_columns: ColumnParser, key_header: str
) -> IntArray | None:
    """Return, for each cell of `name_header`, the row with the same text under `key_header`, or -1.

    Returns None unless the keys are unique, ignoring letter case, and match several names and most of them.
    """
    key_codes, keys = descriptor_columns.factorize_column(key_header)
    row_by_key = {keys[code].casefold(): row for row, code in enumerate(key_codes.tolist()) if code >= 0}
    if len(row_by_key) < (key_codes >= 0).sum():
        return None
    # Numbers can match by coincidence, so a numeric key must also have the same header.
    if descriptor_columns.is_numeric(key_header) and descriptor_columns.table.find_header(name_header) != key_header:
        return None
    name_codes, names = columns.factorize_column(name_header)
    rows = [row_by_key.get(name.casefold(), -1) for name in names]
    match_count = sum(row >= 0 for row in rows)
    if match_count <= max(len(names) / 2, 1):
        return None
    return np.array([*rows, -1])[name_codes]


def _append_descriptors(
    table: RawTable, descriptor_table: RawTable, key_header: str, descriptor_rows: IntArray
) -> RawTable:
    """Append the columns of `descriptor_table` that `table` lacks, except `key_header`, at `descriptor_rows`."""
    table, descriptor_table = unify_address_spaces([table, descriptor_table])
    for header in descriptor_table.headers:
        if header == key_header or table.find_header(header) is not None:
            continue
        values = descriptor_table.frame[header].to_numpy(object)[descriptor_rows]
        values[descriptor_rows < 0] = None
        addresses = descriptor_table.addresses[header][descriptor_rows]
        table = table.with_column(header, pd.Series(values, dtype=object), addresses)
    return replace(table, notes=(*table.notes, *descriptor_table.notes))
