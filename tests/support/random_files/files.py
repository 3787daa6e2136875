"""Saving of a rendered study as a workbook, or as delimited text in a random dialect and encoding."""

import csv
import io
import random

import openpyxl

from tests.support.random_files.styles import FormattedCell


def save_study(rendered_study, directory, seed):
    """Write `rendered_study` into `directory`, in the format that `seed` determines, and return the path."""
    if rendered_study.style.is_workbook:
        return _save_workbook(rendered_study.rows_by_sheet, directory / "study.xlsx")
    (rows,) = rendered_study.rows_by_sheet.values()
    return _save_text(random.Random(seed), rows, rendered_study.style, directory)


def _save_workbook(rows_by_sheet, path):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row_number, row in enumerate(rows, 1):
            for column_number, cell in enumerate(row, 1):
                if isinstance(cell, FormattedCell):
                    sheet.cell(row_number, column_number, cell.value).number_format = cell.number_format
                elif cell != "":
                    sheet.cell(row_number, column_number, cell)
    workbook.save(path)
    return path


def _save_text(rng, rows, style, directory):
    separator = rng.choice([";", ";", ";", "\t", ","] if style.decimal_mark == "," else [",", ",", ",", "\t", ";"])
    # A spreadsheet pads every row to the width of the sheet, whereas an instrument does not.
    width = max(map(len, rows)) if rng.random() < 0.7 else 0
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n"]))
    for row in rows:
        cells = [cell if isinstance(cell, str) else style.format_number(cell) for cell in row]
        writer.writerow(cells + [""] * (width - len(cells)))
    text = buffer.getvalue()
    encodings = ["utf-8", "utf-8", "utf-8-sig", "utf-16", *([] if "∞" in text or "√" in text else ["cp1252"])]
    path = directory / ("study.txt" if separator == "\t" else "study.csv")
    path.write_bytes(text.encode(rng.choice(encodings)))
    return path
