"""Writers of one-sheet workbooks in each file format, from cells with number formats.

`cells` maps a zero-based (row, column) index to a pair of a value and an Excel format code.
"""

import struct
import zipfile

import openpyxl
import xlwt

FIRST_CUSTOM_FORMAT_ID = 164
# The OpenDocument value type and data style for each format code that the tests use.
ODS_STYLE_BY_FORMAT = {
    "General": ("float", ""),
    "0%": ("percentage", ""),
    '0.00"%"': ("float", "<number:number/><number:text>%</number:text>"),
    '0" min"': ("float", "<number:number/><number:text> min</number:text>"),
    "h:mm": ("time", "<number:hours/><number:text>:</number:text><number:minutes/>"),
    "mm:ss": ("time", "<number:minutes/><number:text>:</number:text><number:seconds/>"),
}


def write_cells(path, cells):
    """Write `cells` to `path` in the format of its suffix, and return `path`."""
    writers = {".xlsx": _write_xlsx, ".xls": _write_xls, ".xlsb": _write_xlsb, ".ods": _write_ods}
    writers[path.suffix](path, dict(sorted(cells.items())))
    return path


def _write_xlsx(path, cells):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Data"
    for (row, column), (value, code) in cells.items():
        workbook.active.cell(row + 1, column + 1, value).number_format = code
    workbook.save(path)


def _write_xls(path, cells):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for index, (value, code) in cells.items():
        sheet.write(*index, value, xlwt.easyxf(num_format_str=code))
    workbook.save(path)


def _encode_record(record_type, data=b""):
    type_bytes = [record_type] if record_type < 128 else [record_type & 0x7F | 0x80, record_type >> 7]
    return bytes([*type_bytes, len(data)]) + data


def _encode_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def _write_xlsb(path, cells):
    codes = list(dict.fromkeys(code for _, code in cells.values()))
    format_ids = range(FIRST_CUSTOM_FORMAT_ID, FIRST_CUSTOM_FORMAT_ID + len(codes))
    count = struct.pack("<I", len(codes))
    styles = [
        _encode_record(615, count),
        *(
            _encode_record(44, struct.pack("<H", key) + _encode_string(codes[key - format_ids[0]]))
            for key in format_ids
        ),
        # The named styles precede the cell styles, and have the same type of record.
        _encode_record(47, struct.pack("<HH12x", 0xFFFF, 9)),
        _encode_record(617, count),
        *(_encode_record(47, struct.pack("<HH12x", 0, key)) for key in format_ids),
        _encode_record(618),
    ]
    sheet = [_encode_record(129), _encode_record(148, bytes(16)), _encode_record(145)]
    for (row, column), (value, code) in cells.items():
        header = struct.pack("<II", column, codes.index(code))
        sheet.append(_encode_record(0, struct.pack("<I13x", row)))
        if isinstance(value, str):
            sheet.append(_encode_record(6, header + _encode_string(value)))
        elif round(100 * value) / 100 == value:
            sheet.append(_encode_record(2, header + struct.pack("<i", round(100 * value) << 2 | 0b11)))
        else:
            sheet.append(_encode_record(5, header + struct.pack("<d", value)))
    sheet_entry = _encode_record(156, struct.pack("<II", 0, 1) + _encode_string("rId1") + _encode_string("Data"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", sheet_entry + _encode_record(144) + _encode_record(132))
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>',
        )
        archive.writestr("xl/styles.bin", b"".join(styles))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join([*sheet, _encode_record(146), _encode_record(130)]))


def _format_ods_cell(value, code):
    if isinstance(value, str):
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
    value_type, _ = ODS_STYLE_BY_FORMAT[code]
    hours, minutes = divmod(round(1_440 * value), 60)
    attribute = f'time-value="PT{hours:02}H{minutes:02}M00S"' if value_type == "time" else f'value="{value}"'
    style_name = f"ce{list(ODS_STYLE_BY_FORMAT).index(code)}"
    return f'<table:table-cell table:style-name="{style_name}" office:value-type="{value_type}" office:{attribute}/>'


def _write_ods(path, cells):
    styles = ""
    for index, (value_type, fields) in enumerate(ODS_STYLE_BY_FORMAT.values()):
        tag = "number:time-style" if value_type == "time" else "number:number-style"
        styles += f'<{tag} style:name="N{index}">{fields}</{tag}>'
        styles += f'<style:style style:name="ce{index}" style:family="table-cell" style:data-style-name="N{index}"/>'
    rows = ""
    next_row = 0
    for row in dict.fromkeys(row for row, _ in cells):
        if row > next_row:
            rows += (
                f'<table:table-row table:number-rows-repeated="{row - next_row}"><table:table-cell/></table:table-row>'
            )
        rows += "<table:table-row>"
        next_column = 0
        for column in (column for cell_row, column in cells if cell_row == row):
            if column > next_column:
                rows += f'<table:table-cell table:number-columns-repeated="{column - next_column}"/>'
            rows += _format_ods_cell(*cells[row, column])
            next_column = column + 1
        rows += "</table:table-row>"
        next_row = row + 1
    name_by_prefix = {"office": "office", "table": "table", "style": "style", "text": "text", "number": "datastyle"}
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for prefix, name in name_by_prefix.items()
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:automatic-styles>{styles}</office:automatic-styles>"
            f'<office:body><office:spreadsheet><table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
