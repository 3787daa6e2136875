"""The result of `elute.inspect`: how a table was read, and what its columns hold.

- `summary` reads the table as each command would, and collects the problems.
- `column_statistics` describes each column.
- `result` defines `Inspection`.
"""
