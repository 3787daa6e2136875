"""Removal of the cells that the user declared to be missing values."""

from collections.abc import Sequence

import numpy as np

from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.cells import PLAIN_NUMBER_PATTERN, normalize_cell, parse_float
from elute.reading.parsing.distinct_cells import find_distinct_cells


def mask_missing_tokens(table: RawTable, tokens: Sequence[str]) -> RawTable:
    """Empty the cells of `table` that equal one of `tokens`: numbers by value, and text in any letter case."""
    if not tokens:
        return table
    keys = {_build_key(normalize_cell(token)) for token in tokens}
    for header in table.headers:
        column = find_distinct_cells(header, table.frame[header])
        is_token = np.array([_build_key(text) in keys for text in column.texts], bool)[column.row_codes]
        if is_token.any():
            table = table.with_column(header, np.where(is_token, "", table.frame[header].to_numpy(object)))
    return table


def _build_key(text: str) -> str | float:
    """Return the value of `text` if it is a number, so that -999 equals -999.0, and otherwise its lowercase form."""
    value = parse_float(text.replace(",", "."), ".") if PLAIN_NUMBER_PATTERN.fullmatch(text) else None
    return text.casefold() if value is None else value
