"""Preparation of a table that is long already, so that it can be stacked with other tables."""

import re
from collections.abc import Collection

import numpy as np

from elute.core.grouping import forward_fill_codes
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.layout.auxiliary_columns import is_peak_property_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.wide_columns import get_row_codes
from elute.reading.parsing.columns import ColumnParser

# "S. No.", "Sr no" or "Serial number", but not "Run" or "ID", which name batches.
_SERIAL_HEADER_PATTERN = re.compile(r"(?i)(?:s[rl]?|serial)\W*(?:no|number)\.?")


def prepare_long_table(table: RawTable, time_header: str, assigned_headers: Collection[str]) -> RawTable:
    """Return `table` with a name in every row, and no serial numbers or peak properties but `assigned_headers`."""
    peak_headers = [
        header for header in table.headers if header not in assigned_headers and is_peak_property_header(header)
    ]
    if peak_headers:
        table = table.drop_columns(peak_headers).with_notes(
            MinorNote(f"Skipped the columns {format_names(peak_headers)}.")
        )
    return _fill_product_names(remove_serial_column(table, assigned_headers), time_header)


def remove_serial_column(table: RawTable, assigned_headers: Collection[str]) -> RawTable:
    """Remove a first column such as "S. No." that counts the rows of `table`, unless it is in `assigned_headers`.

    In stacked or melted tables its numbers would repeat, and look like the names of products.
    """
    header, *other_headers = table.headers
    if header in assigned_headers or not _SERIAL_HEADER_PATTERN.fullmatch(header):
        return table
    is_serial = (np.diff(ColumnParser(table).coerce_to_numeric(header)) == 1).all()
    return table.select_columns(other_headers) if is_serial else table


def _fill_product_names(table: RawTable, time_header: str) -> RawTable:
    """Copy down the names of the products in the long `table`, if they are only on rows where the times start."""
    columns = ColumnParser(table)
    for header in table.headers:
        if classify_header(header) not in (ColumnKind.FORMULATION, ColumnKind.SAMPLE):
            continue
        is_named = get_row_codes(columns, header) >= 0
        if is_named.all() or not is_named[0] or get_row_codes(columns, time_header)[is_named].any():
            continue
        source_rows = forward_fill_codes(np.where(is_named, np.arange(len(is_named)), -1))
        names = table.frame[header].to_numpy(object)[source_rows]
        table = table.with_column(header, names, table.addresses[header][source_rows])
        table = table.with_notes(MinorNote(f"Copied '{header}' down from the first row of each curve or block."))
    return table
