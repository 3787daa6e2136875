"""Scans of a workbook's sheets for what calamine, which reads the values, does not provide.

Calamine reports no number formats, and allocates the whole rectangle around a sheet's cells before its size can be
checked. A scan streams through a sheet first, and yields a `SheetScan`. There is one module for each file format.
"""
