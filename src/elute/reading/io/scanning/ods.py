"""Scanner of OpenDocument spreadsheets, whose rows and cells are XML elements with repeat counts."""

import re
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from xml.etree.ElementTree import Element, iterparse

from elute.core.units import SECONDS_PER_UNIT
from elute.reading.io.number_formats import NumberConverter, find_converter
from elute.reading.io.scanning.sheet_scan import SheetScan

CONTENT_PATH = "content.xml"
_STYLES_PATH = "styles.xml"

_OFFICE, _TABLE, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "style", "datastyle")
)
# The field of an Excel format code for each element of a data style.
_FIELD_BY_TAG = {
    f"{_NUMBER}number": "0",
    f"{_NUMBER}scientific-number": "0",
    f"{_NUMBER}hours": "h",
    f"{_NUMBER}minutes": "mm",
    f"{_NUMBER}seconds": "ss",
    f"{_NUMBER}am-pm": "am/pm",
}
# A field of an ISO 8601 duration. The parser of pandas rejects the hours of a timestamp, as in "PT1080009H00M00S".
_FIELD_PATTERN = re.compile(r"([\d.]+)([DHMS])")
_SECONDS_BY_DESIGNATOR = {
    "D": SECONDS_PER_UNIT["days"],
    "H": SECONDS_PER_UNIT["h"],
    "M": SECONDS_PER_UNIT["min"],
    "S": 1,
}


def scan_ods_sheets(archive: zipfile.ZipFile, file_name: str) -> Iterator[tuple[str, SheetScan]]:
    """Yield the name and the scan of each sheet in `archive`. Raise `LimitError`, naming `file_name`, if too large."""
    styles = _Styles()
    if _STYLES_PATH in archive.namelist():
        with archive.open(_STYLES_PATH) as stream:
            for _, element in iterparse(stream):
                styles.add_element(element)

    sheet = None
    with archive.open(CONTENT_PATH) as stream:
        for event, element in iterparse(stream, ("start", "end")):
            if event == "start":
                if element.tag == f"{_TABLE}table":
                    sheet = _SheetBuilder(element.get(f"{_TABLE}name", ""), file_name, styles)
            elif sheet is None:
                styles.add_element(element)
            elif element.tag == f"{_TABLE}table-column":
                sheet.add_column(element)
            elif element.tag == f"{_TABLE}table-row":
                sheet.add_row(element)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                sheet.scan.check_size()
                yield sheet.name, sheet.scan
                sheet = None


class _Styles:
    """The number formats of a document's cell styles, as Excel format codes."""

    def __init__(self) -> None:
        self._format_by_data_style: dict[str | None, str] = {}
        self._data_style_by_cell_style: dict[str | None, str | None] = {}

    def add_element(self, element: Element) -> None:
        """Record `element` if it defines a data style or a cell style."""
        name = element.get(f"{_STYLE}name")
        if element.tag in (f"{_NUMBER}number-style", f"{_NUMBER}time-style"):
            self._format_by_data_style[name] = "".join(
                f'"{child.text or ""}"' if child.tag == f"{_NUMBER}text" else _FIELD_BY_TAG.get(child.tag, "")
                for child in element
            )
        elif element.tag == f"{_STYLE}style" and element.get(f"{_STYLE}family") == "table-cell":
            inherited_style = self._data_style_by_cell_style.get(element.get(f"{_STYLE}parent-style-name"))
            self._data_style_by_cell_style[name] = element.get(f"{_STYLE}data-style-name", inherited_style)

    def get_format(self, cell_style: str | None) -> str | None:
        """Return the format code of the style named `cell_style`, or None if it has none."""
        return self._format_by_data_style.get(self._data_style_by_cell_style.get(cell_style))


class _SheetBuilder:
    """Builder of the scan of the sheet `name` in the file `file_name`, from its elements in document order."""

    def __init__(self, name: str, file_name: str, styles: _Styles) -> None:
        self.name = name
        self.scan = SheetScan(file_name, name)
        self._styles = styles
        self._row_index = 0
        # The index of the first column of each group of columns, and of the column after the last group.
        self._column_starts = [0]
        self._column_styles: list[str | None] = []

    def add_column(self, column: Element) -> None:
        """Record the default cell style of the next group of columns."""
        self._column_starts.append(self._column_starts[-1] + _get_count(column, "number-columns-repeated"))
        self._column_styles.append(column.get(f"{_TABLE}default-cell-style-name"))

    def add_row(self, row: Element) -> None:
        """Add the cells of the next `row`, with its repetitions."""
        rows = range(self._row_index, self._row_index + _get_count(row, "number-rows-repeated"))
        columns = range(0)
        for cell in row:
            columns = range(columns.stop, columns.stop + _get_count(cell, "number-columns-repeated"))
            if not any(attribute.startswith(_OFFICE) for attribute in cell.attrib):
                continue
            self.scan.add_cells(rows.start, columns.start, columns[-1], len(columns), len(rows))
            spanned_row_count = _get_count(cell, "number-rows-spanned")
            if spanned_row_count > 1:
                last_row = rows.start + spanned_row_count - 1
                self.scan.merged_ranges.append(((rows.start, columns.start), (last_row, columns.start)))
            cell_style = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name")
            for column_index in columns:
                converter = self._find_converter(cell, cell_style or self._get_column_style(column_index))
                if converter is not None:
                    value = _parse_value(cell)
                    for row_index in rows:
                        self.scan.add_number((row_index, column_index), value, converter)
        self._row_index = rows.stop

    def _get_column_style(self, column_index: int) -> str | None:
        group_index = bisect_right(self._column_starts, column_index) - 1
        return self._column_styles[group_index] if group_index < len(self._column_styles) else None

    def _find_converter(self, cell: Element, cell_style: str | None) -> NumberConverter | None:
        """Return the converter for `cell`, whose style is named `cell_style`, or None if it needs none."""
        value_type = cell.get(f"{_OFFICE}value-type")
        if value_type == "percentage":
            return find_converter("0%")
        if value_type == "time":
            return find_converter(self._styles.get_format(cell_style) or "h:mm")
        return find_converter(self._styles.get_format(cell_style) or "") if value_type == "float" else None


def _get_count(element: Element, attribute: str) -> int:
    return int(element.get(f"{_TABLE}{attribute}", 1))


def _parse_value(cell: Element) -> float:
    """Return the number in `cell`, in days if it is a duration such as "PT36H00M00S"."""
    duration = cell.get(f"{_OFFICE}time-value")
    if duration is None:
        return float(cell.attrib[f"{_OFFICE}value"])
    seconds = sum(float(number) * _SECONDS_BY_DESIGNATOR[letter] for number, letter in _FIELD_PATTERN.findall(duration))
    return (-seconds if duration.startswith("-") else seconds) / SECONDS_PER_UNIT["days"]
