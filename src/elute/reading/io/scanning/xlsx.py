"""Scanner of .xlsx workbooks, whose sheets are XML."""

import re
import string
from functools import lru_cache
from typing import IO
from xml.parsers import expat

from elute.reading.io.limits import BYTES_PER_MEGABYTE, MAX_COLUMNS
from elute.reading.io.number_formats import NumberConverter
from elute.reading.io.scanning.office_package import OfficePackage, find_style_converters
from elute.reading.io.scanning.sheet_scan import MAX_SPARSE_CELLS, SheetScan

WORKBOOK_PATH = "xl/workbook.xml"
_STYLES_PATH = "xl/styles.xml"
# A sheet is searched for cell references in pieces of this size.
SEARCH_CHUNK_BYTES = 4 * BYTES_PER_MEGABYTE

# The start tag of a cell as Excel writes it. The groups are the column letters and the row number.
_CELL_REFERENCE_PATTERN = re.compile(rb'<c r="([A-Z]+)(\d+)"')
# The start tag of a cell in any other form: with a namespace prefix, or without a leading reference.
_OTHER_CELL_PATTERNS = (re.compile(rb":c[\s>]"), re.compile(rb'<c(?! r="[A-Z]+\d+")[\s>]'))


class XlsxScanner:
    """Scanner of the sheets in `package`. Messages refer to the file as `file_name`."""

    def __init__(self, package: OfficePackage, file_name: str) -> None:
        self._package = package
        self._file_name = file_name
        self._converter_by_style = _read_converters(package) if _STYLES_PATH in package else {}
        path_by_id = package.read_relationships(WORKBOOK_PATH)
        self._path_by_sheet_name = {
            sheet.attrib["name"]: path_by_id[value]
            for sheet in package.parse_part(WORKBOOK_PATH).iterfind("{*}sheets/{*}sheet")
            for attribute, value in sheet.attrib.items()
            if attribute.endswith("}id") and value in path_by_id
        }

    def scan_sheet(self, sheet_name: str) -> SheetScan:
        """Scan the sheet `sheet_name`. Raise `LimitError` if it is too large."""
        scan = SheetScan(self._file_name, sheet_name)
        path = self._path_by_sheet_name[sheet_name]
        if not self._converter_by_style:
            with self._package.open_part(path) as stream:
                row_count, column_count = _find_outer_shape(stream)
            if 0 < row_count * column_count <= MAX_SPARSE_CELLS:
                scan.add_cells(0, 0, column_count - 1, column_count, row_count)
                return scan
        with self._package.open_part(path) as stream:
            _SheetParser(scan, self._converter_by_style).parse(stream)
        scan.check_size()
        return scan


def _read_converters(package: OfficePackage) -> dict[int, NumberConverter]:
    styles = package.parse_part(_STYLES_PATH)
    format_by_id = {
        int(element.attrib["numFmtId"]): element.get("formatCode", "")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    format_ids = [int(element.get("numFmtId", 0)) for element in styles.iterfind("{*}cellXfs/{*}xf")]
    return find_style_converters(format_ids, format_by_id)


def _find_outer_shape(stream: IO[bytes]) -> tuple[int, int]:
    """Return the numbers of rows and columns from A1 that hold all cells, even empty ones, of the sheet in `stream`.

    This text search is several times faster than parsing. It returns zeros unless the XML has Excel's own form,
    and stops once the shape exceeds `MAX_SPARSE_CELLS`.
    """
    row_count = column_count = 0
    remainder = b""
    while row_count * column_count <= MAX_SPARSE_CELLS and (chunk := stream.read(SEARCH_CHUNK_BYTES)):
        text, separator, last_tag = (remainder + chunk).rpartition(b"<")
        remainder = separator + last_tag
        references = _CELL_REFERENCE_PATTERN.findall(text)
        if not separator or any(pattern.search(text) for pattern in _OTHER_CELL_PATTERNS):
            return 0, 0
        for letters in {letters for letters, _ in references}:
            column_count = max(column_count, _parse_column_letters(letters.decode()) + 1)
        row_count = max([row_count, *map(int, {number for _, number in references})])
    return row_count, column_count


class _SheetParser:
    """Streaming parser that adds the cells of one sheet to `scan`.

    It handles text and end tags only within a number whose style is in `converter_by_style`.
    """

    def __init__(self, scan: SheetScan, converter_by_style: dict[int, NumberConverter]) -> None:
        self._scan = scan
        self._converter_by_style = {str(index): converter for index, converter in converter_by_style.items()}
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start_element
        self._row_index = -1
        self._column_index = -1
        self._cell_attributes: dict[str, str] = {}
        self._filled_columns: list[int] = []
        self._text_parts: list[str] = []

    def parse(self, stream: IO[bytes]) -> None:
        """Parse the XML of the sheet in `stream`."""
        self._parser.ParseFile(stream)
        self._start_row(0)

    def _start_element(self, qualified_name: str, attributes: dict[str, str]) -> None:
        name = qualified_name.rpartition(":")[2]
        if name == "c":
            self._cell_attributes = attributes
            # Without a reference, a cell follows the previous one.
            reference = attributes.get("r")
            if reference is None:
                self._column_index += 1
                return
            letters = reference.rstrip(string.digits)
            row_index = int(reference[len(letters) :]) - 1
            if row_index != self._row_index:
                self._start_row(row_index)
            self._column_index = _parse_column_letters(letters)
        elif name in ("v", "is"):
            self._filled_columns.append(self._column_index)
            cell = self._cell_attributes
            if cell.get("s", "0") in self._converter_by_style and cell.get("t", "n") == "n":
                self._parser.CharacterDataHandler = self._text_parts.append
                self._parser.EndElementHandler = self._end_number
        elif name == "row":
            self._start_row(int(attributes.get("r", self._row_index + 2)) - 1)

    def _start_row(self, row_index: int) -> None:
        """Add the cells of the current row to the scan, and move to the start of the row `row_index`."""
        columns = self._filled_columns
        if columns:
            self._scan.add_cells(self._row_index, min(columns), max(columns), len(columns))
            columns.clear()
        self._row_index = row_index
        self._column_index = -1

    def _end_number(self, _name: str) -> None:
        self._parser.CharacterDataHandler = None
        self._parser.EndElementHandler = None
        text = "".join(self._text_parts)
        self._text_parts.clear()
        try:
            value = float(text)
        except ValueError:
            # A formula without a stored result, or text without a type.
            return
        converter = self._converter_by_style[self._cell_attributes.get("s", "0")]
        self._scan.add_number((self._row_index, self._column_index), value, converter)


@lru_cache(maxsize=MAX_COLUMNS)
def _parse_column_letters(letters: str) -> int:
    """Return the zero-based index of the column named `letters`."""
    number = 0
    for letter in letters.upper():
        number = len(string.ascii_uppercase) * number + string.ascii_uppercase.index(letter) + 1
    return number - 1
