"""Reading of densely sampled runs as `Traces`: long, with a column for each run, or with a pair of columns for each.

- `detection` recognizes tables of fluorescence or pulsed release.
- `wells_in_rows` reshapes a table whose times run across the top.
- `times` converts the time columns to numbers.
- `columns` assigns the roles of one table's columns.
- `runs` splits one table into runs.
- `merging` combines the runs of several tables, in common units.
"""

from elute.reading.builders.traces.detection import (
    MIN_DENSE_POINT_COUNT,
    find_time_headers,
    is_fluorescence,
    is_possible_trace_table,
    is_pulsed_table,
)
from elute.reading.builders.traces.merging import read_traces

__all__ = [
    "MIN_DENSE_POINT_COUNT",
    "find_time_headers",
    "is_fluorescence",
    "is_possible_trace_table",
    "is_pulsed_table",
    "read_traces",
]
