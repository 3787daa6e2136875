"""Output formats of a `Report`: `terminal`, `html`, `workbook` and `notebook`. `csv` writes a single table."""
