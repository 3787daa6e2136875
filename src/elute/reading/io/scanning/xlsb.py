"""Scanner of .xlsb workbooks, whose parts are sequences of binary records as specified in [MS-XLSB]."""

import struct
from collections.abc import Iterator
from enum import IntEnum

from elute.reading.io.number_formats import NumberConverter
from elute.reading.io.scanning.office_package import OfficePackage, find_style_converters
from elute.reading.io.scanning.sheet_scan import SheetScan

WORKBOOK_PATH = "xl/workbook.bin"
_STYLES_PATH = "xl/styles.bin"


class _Record(IntEnum):
    """The types of record that the scanner interprets."""

    ROW = 0
    RK_NUMBER = 2
    NUMBER = 5
    FORMULA_NUMBER = 9
    NUMBER_FORMAT = 44
    STYLE = 47
    SHEET = 156
    BEGIN_CELL_STYLES = 617
    END_CELL_STYLES = 618


# The records of numbers, text, Booleans, errors and formulas. Each starts with a column index and a style index.
_FILLED_CELL_RECORDS = frozenset(range(2, 12))
_CELL_HEADER = struct.Struct("<II")
# The upper byte of the style index holds flags.
_STYLE_INDEX_MASK = 0xFFFFFF
# A sheet's record starts with its visibility and its ID, of four bytes each.
_SHEET_HEADER_BYTES = 8


class XlsbScanner:
    """Scanner of the sheets in `package`. Messages refer to the file as `file_name`."""

    def __init__(self, package: OfficePackage, file_name: str) -> None:
        self._package = package
        self._file_name = file_name
        self._converter_by_style = self._read_converters() if _STYLES_PATH in package else {}
        path_by_id = package.read_relationships(WORKBOOK_PATH)
        self._path_by_sheet_name = {}
        for record_type, data in self._iterate_records(WORKBOOK_PATH):
            if record_type == _Record.SHEET:
                relationship_id, name_offset = _decode_string(data, _SHEET_HEADER_BYTES)
                if relationship_id in path_by_id:
                    sheet_name, _ = _decode_string(data, name_offset)
                    self._path_by_sheet_name[sheet_name] = path_by_id[relationship_id]

    def scan_sheet(self, sheet_name: str) -> SheetScan:
        """Scan the sheet `sheet_name`. Raise `LimitError` if it is too large."""
        scan = SheetScan(self._file_name, sheet_name)
        row_index = 0
        for record_type, data in self._iterate_records(self._path_by_sheet_name[sheet_name]):
            if record_type == _Record.ROW:
                (row_index,) = struct.unpack_from("<I", data)
            elif record_type in _FILLED_CELL_RECORDS:
                column_index, style = _CELL_HEADER.unpack_from(data)
                scan.add_cells(row_index, column_index, column_index, 1)
                converter = self._converter_by_style.get(style & _STYLE_INDEX_MASK)
                if converter is not None and (value := _decode_number(record_type, data)) is not None:
                    scan.add_number((row_index, column_index), value, converter)
        scan.check_size()
        return scan

    def _read_converters(self) -> dict[int, NumberConverter]:
        format_by_id = {}
        format_ids = []
        is_in_cell_styles = False
        for record_type, data in self._iterate_records(_STYLES_PATH):
            if record_type == _Record.NUMBER_FORMAT:
                (format_id,) = struct.unpack_from("<H", data)
                format_by_id[format_id], _ = _decode_string(data, struct.calcsize("<H"))
            elif record_type in (_Record.BEGIN_CELL_STYLES, _Record.END_CELL_STYLES):
                is_in_cell_styles = record_type == _Record.BEGIN_CELL_STYLES
            elif record_type == _Record.STYLE and is_in_cell_styles:
                _, format_id = struct.unpack_from("<HH", data)
                format_ids.append(format_id)
        return find_style_converters(format_ids, format_by_id)

    def _iterate_records(self, path: str) -> Iterator[tuple[int, bytes]]:
        """Yield the type and the data of each record in the part at `path`."""
        with self._package.open_part(path) as stream:
            content = stream.read()
        offset = 0
        while offset < len(content):
            record_type, offset = _decode_varint(content, offset)
            size, offset = _decode_varint(content, offset)
            yield record_type, content[offset : offset + size]
            offset += size


def _decode_varint(content: bytes, offset: int) -> tuple[int, int]:
    """Return the integer at `offset`, which has seven bits in each of up to four bytes, and the offset after it."""
    value = 0
    for shift in (0, 7, 14, 21):
        byte = content[offset]
        offset += 1
        value |= (byte & 0x7F) << shift
        if not byte & 0x80:
            break
    return value, offset


def _decode_string(data: bytes, offset: int) -> tuple[str, int]:
    """Return the length-prefixed UTF-16 string at `offset`, and the offset after it."""
    (length,) = struct.unpack_from("<i", data, offset)
    start = offset + struct.calcsize("<i")
    # The length -1 denotes a null string.
    end = start + 2 * max(length, 0)
    return data[start:end].decode("utf-16-le"), end


def _decode_number(record_type: int, data: bytes) -> float | None:
    """Return the number in the `data` of a cell's record, or None if `record_type` holds none."""
    if record_type in (_Record.NUMBER, _Record.FORMULA_NUMBER):
        return struct.unpack_from("<d", data, _CELL_HEADER.size)[0]
    if record_type != _Record.RK_NUMBER:
        return None
    # Bit 0 means "divide by 100". The upper 30 bits are an integer if bit 1 is set, or else the start of a double.
    (bits,) = struct.unpack_from("<i", data, _CELL_HEADER.size)
    value = bits >> 2 if bits & 0b10 else struct.unpack("<d", struct.pack("<ii", 0, bits & ~0b11))[0]
    return value / 100 if bits & 0b01 else value
