"""Transfer of a unit from the number format of a column's cells to its header."""

import numpy as np

from elute.core.durations import split_duration
from elute.core.units import find_unit
from elute.data.header_patterns import has_percent_unit
from elute.reading.io.number_formats import NON_TIME_UNITS, FormattedQuantity
from elute.reading.layout.raw_table import RawTable


def move_format_units_to_headers(table: RawTable) -> RawTable:
    """Replace cells such as "30 mg" by numbers, and add the unit to the header, in each column that has one unit.

    A column whose header is a time or states another unit keeps its cells, so that the conflict is reported.
    """
    if table.separator is not None:
        return table
    for header, column in table.frame.items():
        cells = column.to_numpy()
        if FormattedQuantity not in set(map(type, cells)):
            continue
        unit, *other_units = {cell.unit for cell in cells if isinstance(cell, FormattedQuantity)}
        name = str(header)
        header_unit = unit if f"({unit})" in name else find_unit(name, NON_TIME_UNITS)
        is_time = not any(map(str.isalpha, name)) or split_duration(name) is not None
        if other_units or is_time or has_percent_unit(name) or header_unit not in (None, unit):
            continue
        values = [cell.value if isinstance(cell, FormattedQuantity) else cell for cell in cells]
        table = table.with_column(name, np.array(values, object))
        if header_unit is None:
            table = table.rename_columns({name: table.get_unique_header(f"{name} ({unit})")})
    return table
