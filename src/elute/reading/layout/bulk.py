"""Fast path for a large text file with a simple layout.

The general reader holds every row as a Python list, which takes many times the memory of pandas' parser.
"""

import io
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.core.exceptions import LimitError
from elute.reading.io.delimited import read_delimited_grid
from elute.reading.io.excel import is_workbook
from elute.reading.io.limits import check_table_size
from elute.reading.layout.blocks import extract_sheet_tables
from elute.reading.layout.raw_table import RawTable, encode_addresses
from elute.reading.layout.row_filters import remove_statistic_rows

# Heuristic: below this size the general reader is fast enough.
MIN_BULK_FILE_BYTES = 2**21
# The layout is detected from this many bytes at each end of the file.
SAMPLE_BYTES = 2**14
# Heuristic: a sample must have more data rows than this to be evidence for the layout of the whole file.
SAMPLE_ROW_THRESHOLD = 50
# Line 1 holds the headers.
FIRST_DATA_LINE_NUMBER = 2


def read_bulk_table(content: bytes, file_name: str) -> RawTable | None:
    """Parse `content` with pandas, if it is a large text file that has only one header row and data rows.

    Returns None for any other file, which the general reader must then parse. Messages refer to `file_name`.
    """
    if len(content) < MIN_BULK_FILE_BYTES or is_workbook(content):
        return None
    line_count = content.count(b"\n")
    check_table_size(file_name, line_count, 1)
    try:
        sample_table = _read_sample_table(content, file_name)
        if sample_table is None:
            return None
        check_table_size(file_name, line_count, len(sample_table.headers))
        frame = pd.read_csv(
            io.BytesIO(content),
            sep=sample_table.separator,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except LimitError:
        raise
    except (ValueError, pd.errors.ParserError):
        return None

    headers = sample_table.headers
    # pandas turns leading columns into an index if the rows have more cells than the header row.
    has_expected_columns = frame.shape[1] == len(headers) and isinstance(frame.index, pd.RangeIndex)
    if not has_expected_columns or b"\0" in content or _has_non_data_rows(frame):
        return None
    line_numbers = np.arange(len(frame)) + FIRST_DATA_LINE_NUMBER
    addresses = {header: encode_addresses(line_numbers, column_index) for column_index, header in enumerate(headers)}
    return remove_statistic_rows(replace(sample_table, frame=frame.set_axis(headers, axis=1), addresses=addresses))


def _read_sample_table(content: bytes, file_name: str) -> RawTable | None:
    """Parse the first and last lines of `content` with the general reader; return None unless the layout is simple."""
    first_lines = content[:SAMPLE_BYTES].rpartition(b"\n")[0]
    last_lines = content[-SAMPLE_BYTES:].partition(b"\n")[2]
    grid = read_delimited_grid(first_lines + b"\n" + last_lines, file_name)
    (_, table), *other_tables = extract_sheet_tables(grid)
    row_count = len(table.frame)
    has_only_header_and_data = row_count == len(grid.rows) - 1
    if other_tables or table.notes or not has_only_header_and_data or row_count <= SAMPLE_ROW_THRESHOLD:
        return None
    return table


def _has_non_data_rows(frame: pd.DataFrame) -> bool:
    """Return whether a row of `frame` has an empty first cell, repeats the header, or is a comment or a caption."""
    first_cells = pd.Series(frame.iloc[:, 0].unique())
    if first_cells.isin(["", frame.columns[0]]).any() or first_cells.str.startswith("# ").any():
        return True
    is_caption = (frame.iloc[:, 1:] == "").all(axis=1)
    return bool(is_caption.any())
