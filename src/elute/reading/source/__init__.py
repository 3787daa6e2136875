"""Loading of files and pandas objects as tables, and stacking of their blocks, sheets and files.

- `cache` parses each file once, within the user's `selection`.
- `file_roles` has the column roles of one file.
- `long_format` converts one table to the long layout, guided by what the caller knows.
- `sheets` chooses and combines the sheets of a workbook.
- `tables` has the entry points, which accept any source or a list of them.
"""

from elute.reading.source.cache import list_inputs, open_all_cached
from elute.reading.source.long_format import LayoutHints
from elute.reading.source.tables import is_time_unit_applied, read_named_tables, read_raw_tables, read_table

__all__ = [
    "LayoutHints",
    "is_time_unit_applied",
    "list_inputs",
    "open_all_cached",
    "read_named_tables",
    "read_raw_tables",
    "read_table",
]
