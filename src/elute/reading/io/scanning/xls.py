"""Scanner of the binary .xls workbooks of Excel 97 to 2003."""

import io
from collections.abc import Iterator

from elute.reading.io.scanning.office_package import find_style_converters
from elute.reading.io.scanning.sheet_scan import SheetScan


def scan_xls_sheets(content: bytes, file_name: str) -> Iterator[tuple[str, SheetScan]]:
    """Yield the name and the scan of each sheet in `content`. Raise `LimitError`, naming `file_name`, if too large."""
    import xlrd

    with xlrd.open_workbook(
        file_contents=content,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        # Instrument software often writes a container with harmless inconsistencies.
        ignore_workbook_corruption=True,
        logfile=io.StringIO(),
    ) as workbook:
        format_by_id = {key: item.format_str for key, item in workbook.format_map.items() if item.format_str}
        converter_by_style = find_style_converters((style.format_key for style in workbook.xf_list), format_by_id)
        for sheet_index in range(workbook.nsheets):
            sheet = workbook.sheet_by_index(sheet_index)
            scan = SheetScan(file_name, sheet.name)
            for row_index in range(sheet.nrows):
                cell_types = sheet.row_types(row_index)
                columns = [
                    index
                    for index, cell_type in enumerate(cell_types)
                    if cell_type not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)
                ]
                if columns:
                    scan.add_cells(row_index, columns[0], columns[-1], len(columns))
                for column_index in columns:
                    converter = converter_by_style.get(sheet.cell_xf_index(row_index, column_index))
                    if converter is not None and cell_types[column_index] in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                        scan.add_number((row_index, column_index), sheet.cell_value(row_index, column_index), converter)
            scan.check_size()
            workbook.unload_sheet(sheet_index)
            yield sheet.name, scan
