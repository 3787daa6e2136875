"""CSV files whose text a spreadsheet program does not evaluate as formulas."""

import codecs
from collections.abc import Iterator
from typing import Any

import pandas as pd

FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
# Bounds the memory that the text of a long table takes.
CHUNK_ROW_COUNT = 20_000


def render_csv(table: pd.DataFrame) -> Iterator[bytes]:
    """Yield `table` as chunks of UTF-8 CSV, without its index."""
    escaped_table = table.rename(columns=_escape_formula)
    texts = [str(name) for name in table.columns]
    for column_index, (_, column) in enumerate(table.items()):
        if pd.api.types.is_numeric_dtype(column):
            continue
        column_texts = [cell for cell in column.unique() if isinstance(cell, str)]
        texts += column_texts
        if any(_escape_formula(text) != text for text in column_texts):
            escaped_table.isetitem(column_index, column.map(_escape_formula).to_numpy())
    if not "".join(texts).isascii():
        yield codecs.BOM_UTF8  # Excel reads µ and ± correctly only after a byte order mark.
    for start in range(0, max(len(table), 1), CHUNK_ROW_COUNT):
        chunk = escaped_table.iloc[start : start + CHUNK_ROW_COUNT]
        yield chunk.to_csv(index=False, header=start == 0, lineterminator="\n").encode()


def _escape_formula(cell: Any) -> Any:
    """Return `cell` with a leading apostrophe if a spreadsheet program would evaluate it as a formula."""
    if not isinstance(cell, str) or not cell.startswith(FORMULA_PREFIXES) or cell == "-":
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell
