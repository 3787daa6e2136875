"""Multiplication of a column by the factor that converts its unit, without the loss of its SDs and annotations."""

import numpy as np

from elute.core.typing import FloatArray
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import parse_column_label


def multiply_column(table: RawTable, header: str, factors: float | FloatArray) -> RawTable:
    """Return `table` with the numbers under `header` multiplied by `factors`. Other cells, such as "<LOQ", remain."""
    parser = ColumnParser(table)
    values = parser.parse_numbers(header, allow_annotations=True)
    is_number = ~np.isnan(values) & ~parser.find_below_limit_rows(header)
    cells = np.where(is_number, (factors * values).astype(object), table.frame[header].to_numpy(object))
    return table.with_column(header, cells).with_notes(*parser.notes)


def multiply_readings(table: RawTable, header: str, factors: float | FloatArray) -> RawTable:
    """Multiply the column `header` and its standard deviations by `factors`, and keep the text beside its numbers."""
    parser = ColumnParser(table)
    for spread_header in table.headers:
        is_spread = classify_header(spread_header) is ColumnKind.SPREAD
        if is_spread and parse_column_label(spread_header).statistic == "sd":
            table = multiply_column(table, spread_header, factors)
    standard_deviations = parser.parse_standard_deviations(header)
    if not np.isnan(standard_deviations).all():
        table = table.with_column(table.get_unique_header("SD"), factors * standard_deviations)
    annotations = parser.find_annotations(header)
    if annotations:
        remarks = np.array([annotations.get(row_index, "") for row_index in range(len(table.frame))], object)
        table = table.with_column(table.get_unique_header("Remark"), remarks)
    return multiply_column(table, header, factors)
