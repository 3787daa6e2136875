"""Presentation of results.

A builder (`builders`) turns a result into a `document.Report`, whose charts come from `figures`; `registry` selects the
builder by the type of the result. A renderer (`renderers`) turns any report into terminal output, an HTML page, a
workbook or a notebook display. `formatting`, `glossary` and `references` prepare text.
"""
