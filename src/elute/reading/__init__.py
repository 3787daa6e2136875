"""Conversion of files and DataFrames to the containers of `elute.data`.

Each stage imports only those before it:

1. `io` decodes a file into grids of cells.
2. `layout` finds the tables in a grid and reshapes them, and `parsing` interprets their cells. `source` runs these
   stages, and returns one long `RawTable`.
3. `schema` infers the role, quantity and unit of each column.
4. `builders` makes a `Dataset`, `Query`, `Profiles` or `Traces`.

`reader.read` runs all of them for a training table. This module imports nothing, so that importing one stage does not
load the others.
"""
