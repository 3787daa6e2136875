"""Limits on the size of input, which bound the memory and time that reading can take."""

from elute.core.exceptions import LimitError

BYTES_PER_MEGABYTE = 2**20
# A file is read into memory whole.
MAX_FILE_BYTES = 200 * BYTES_PER_MEGABYTE
# Every cell becomes a Python object of some tens of bytes.
MAX_ROWS = 4_000_000
MAX_CELLS = 25_000_000
# The number of columns in an Excel sheet.
MAX_COLUMNS = 16_384
# No measurement has a larger magnitude. Below it, squares and products do not overflow.
MAX_MAGNITUDE = 1e30


def check_table_size(source_name: str, row_count: int, column_count: int) -> None:
    """Raise `LimitError`, naming `source_name`, if `row_count`, `column_count` or their product exceeds its limit."""
    _check_count(source_name, row_count, MAX_ROWS, "rows")
    _check_count(source_name, column_count, MAX_COLUMNS, "columns")
    _check_count(source_name, row_count * column_count, MAX_CELLS, "cells")


def _check_count(source_name: str, count: int, max_count: int, noun: str) -> None:
    if count > max_count:
        raise LimitError(f"{source_name} has {count:,} {noun}; the limit is {max_count:,}. Remove what is not needed.")
