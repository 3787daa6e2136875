"""Reading of text files in the encodings, dialects and arrangements in which users save them."""

import pandas as pd
import pytest

import elute
from elute.reading.io.files import read_grids
from elute.reading.io.limits import MAX_ROWS
from tests.support.reading_inputs import TABLET_CSV, TABLET_TABLE

HEADER_LINE, DATA_LINES = TABLET_CSV.split("\n", 1)


def make_csv_with_descriptors_on_first_rows():
    table = TABLET_TABLE.astype(object)
    table.loc[table["Formulation"].duplicated(), list(table.columns[:4])] = None
    return table.to_csv(index=False)


def make_csv_with_units_in_cells():
    times_with_units = TABLET_TABLE["Time (h)"].astype(str) + " h"
    return TABLET_TABLE.assign(**{"Time (h)": times_with_units}).to_csv(index=False)


FILE_VARIANTS = {
    "semicolons and decimal commas": TABLET_TABLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal commas": TABLET_TABLE.to_csv(index=False, decimal=",").encode(),
    "tabs in UTF-16": TABLET_TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "UTF-16 without byte-order mark": TABLET_CSV.encode("utf-16-le"),
    "UTF-32": TABLET_CSV.encode("utf-32"),
    "DOS end-of-file marker": f"{TABLET_CSV}\x1a".encode(),
    "Windows-1252 with CRLF": TABLET_CSV.replace("\n", "\r\n").encode("cp1252"),
    "CR line endings": TABLET_CSV.replace("\n", "\r").encode(),
    "byte-order mark": TABLET_CSV.encode("utf-8-sig"),
    "title and footnote": f"Release study 12\nAnalyst,AB\n\n{TABLET_CSV}\nn = 3\n".encode(),
    "empty rows and columns": "".join(f",{line},,\n,,,\n" for line in TABLET_CSV.splitlines()).encode(),
    "spaces around cells": TABLET_CSV.replace(",", " , ").encode(),
    "repeated header": TABLET_CSV.replace("\nF4,", f"\n{HEADER_LINE}\nF4,", 1).encode(),
    "units in a second row": f"Formulation,HPMC,Mesh,Filler,Time,Release\n,%,µm,,h,%\n{DATA_LINES}".encode(),
    "units in the cells": make_csv_with_units_in_cells().encode(),
    "summary row": f"{TABLET_CSV}Mean,25,10,,4,50\n".encode(),
    "descriptors on first rows only": make_csv_with_descriptors_on_first_rows().encode(),
}


@pytest.mark.parametrize("content", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_read_gives_same_dataset_for_file_variant(content, tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(content)

    actual = elute.read(path)

    expected = elute.read(TABLET_TABLE)
    pd.testing.assert_frame_equal(actual.table, expected.table)
    assert actual.roles == expected.roles
    assert actual.fingerprint == expected.fingerprint


INVALID_FILES = {
    "empty": (b"", "holds no table"),
    "header only": (HEADER_LINE.encode(), "holds no table"),
    "numbers only": (b"1,2,3\n4,5,6\n7,8,9\n", "no row of headers"),
    "truncated zip archive": (b"PK\x03\x04 cut short", "cannot be opened as a workbook"),
    "binary": (bytes(range(256)) * 8, "data.csv"),
    "unclosed quote": (TABLET_CSV.replace("\nF2,", '\n"F2,', 1).encode(), "line 8, opens a quote"),
    "web page": (TABLET_TABLE.to_html().encode(), "holds HTML or XML"),
    "extra cell": (TABLET_CSV.replace("\nF2,", "\nF2,1,", 1).encode(), "line 8, has more cells"),
}


@pytest.mark.parametrize(("content", "expected_message"), INVALID_FILES.values(), ids=INVALID_FILES)
def test_read_rejects_file_without_valid_table(content, expected_message, tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(content)
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.read(path)


def test_read_rejects_file_above_row_limit(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("Time,Release\n" + "1,2\n" * (MAX_ROWS + 1))
    with pytest.raises(elute.EluteError, match="the limit is 4,000,000"):
        elute.read(path)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Żel próbny", "Maść łagodna"]),
        ("cp1250", ["Tableta potažená", "Směs číslo dvě"]),
        ("cp1250", ["Első minta", "Gyűrű"]),
        ("cp1252", ["Gélule à libération prolongée", "Comprimé"]),
        ("cp1251", ["Таблетка", "Капсула"]),
    ],
)
def test_names_are_decoded_from_windows_encoding(encoding, names):
    rows = [["Formulation", "Size (µm)", "Temperature (°C)"], *([name, "12,5", "37"] for name in names)]
    content = "\r\n".join(map(";".join, rows)).encode(encoding)

    assert read_grids(content, "data.csv")[0].rows == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b" Time    F1\n  0.5  12.5\n 10.0  80.0\n", [["Time", "F1"], ["0.5", "12.5"], ["10.0", "80.0"]]),
        (b"Sample name\nBatch 1\nBatch 2\n", [["Sample name"], ["Batch 1"], ["Batch 2"]]),
    ],
)
def test_spaces_separate_only_columns_of_numbers(content, expected):
    assert read_grids(content, "data.txt")[0].rows == expected
