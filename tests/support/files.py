"""Small input files in the formats that users save."""

import openpyxl


def write_rows(path, rows, separator=","):
    """Write `rows` of cells to `path`, as a workbook or delimited text according to its suffix, and return `path`.

    For a workbook, `rows` may be a dictionary of rows by sheet name. The `separator` ";" implies decimal commas.
    """
    if path.suffix == ".xlsx":
        _write_workbook(path, rows if isinstance(rows, dict) else {"Sheet1": rows})
    else:
        _write_delimited_text(path, rows, separator)
    return path


def _write_workbook(path, rows_by_sheet):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for sheet_name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    workbook.save(path)


def _write_delimited_text(path, rows, separator):
    decimal_mark = "," if separator == ";" else "."

    def format_cell(cell):
        return str(cell).replace(".", decimal_mark) if isinstance(cell, float) else str(cell)

    path.write_text("\n".join(separator.join(map(format_cell, row)) for row in rows), encoding="utf-8")
