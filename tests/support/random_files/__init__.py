"""Simulated dissolution data, saved in random layouts and spellings, with an oracle for the reader.

- `studies` simulates the data.
- `styles` draws the spellings of one file.
- `tables` lays out profiles as one table.
- `sheets` arranges tables on sheets, with the other content of a laboratory's file.
- `files` saves the sheets as a workbook or as delimited text.
- `oracle` reads a file and compares the result with the data.
"""
