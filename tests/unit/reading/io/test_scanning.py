"""The number formats and the size of sheets, in each workbook format."""

import re
import zipfile

import pytest

import elute
from elute.core.exceptions import LimitError
from elute.reading.io.excel import list_sheet_names
from elute.reading.io.files import read_grids
from tests.support.workbook_formats import write_cells

SUFFIXES = [".xlsx", ".xls", ".xlsb", ".ods"]
SMALL_TABLE = {(0, 0): ("Time", "General"), (0, 1): ("F1", "General"), (1, 0): (1, "General"), (1, 1): (5, "General")}


def rewrite_sheet(path, rewrite):
    """Apply the function `rewrite` to the XML of the sheet in the .xlsx file `path`."""
    with zipfile.ZipFile(path) as archive:
        content_by_name = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, rewrite(content) if name.endswith("sheet1.xml") else content)


def add_namespace_prefix(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cells_are_read_as_displayed(suffix, tmp_path):
    expected_by_cell = {
        (0.94, "0%"): "94%",
        (-0.125, "0%"): "-12.5%",
        ("failed", "0%"): "failed",
        (0.94, '0.00"%"'): "0.94%",
        (0.94, "General"): "0.94",
        (30, '0" min"'): "30 min",
        (1.5, "h:mm"): "1 day, 12:00:00",
        (0.25, "h:mm"): "06:00:00",
        (5 / 1_440, "mm:ss"): "5 minutes",
    }
    path = write_cells(tmp_path / f"a{suffix}", {(row, 27): cell for row, cell in enumerate(expected_by_cell, 2)})

    (grid,) = read_grids(path.read_bytes(), path.name)

    assert grid.origin == (2, 27)
    assert [str(cell) for (cell,) in grid.rows] == list(expected_by_cell.values())


@pytest.mark.parametrize("rewrite", [add_namespace_prefix, lambda xml: re.sub(r' r="\w+"', "", xml)])
def test_formats_apply_to_xml_from_other_writers(rewrite, tmp_path):
    path = write_cells(tmp_path / "a.xlsx", {**SMALL_TABLE, (1, 1): (0.94, "0%")})
    rewrite_sheet(path, rewrite)

    assert read_grids(path.read_bytes(), path.name)[0].rows[1] == [1, "94%"]


@pytest.mark.parametrize(
    ("suffix", "index", "address"),
    [
        (".xlsx", (1_048_575, 16_383), "XFD1048576"),
        (".xlsx", (999_999, 9), "J1000000"),
        (".xlsb", (1_048_575, 16_383), "XFD1048576"),
        (".ods", (999_999, 1_023), "AMJ1000000"),
        (".xls", (65_535, 255), "IV65536"),
    ],
)
def test_read_refuses_sheet_with_distant_cell(suffix, index, address, tmp_path):
    path = write_cells(tmp_path / f"a{suffix}", {**SMALL_TABLE, index: ("x", "General")})

    with pytest.raises(LimitError, match=f"sheet 'Data', extends to cell {address}, but has only 5 filled"):
        elute.read(path)


def test_read_refuses_distant_cell_that_the_declared_dimension_omits(tmp_path):
    path = write_cells(tmp_path / "a.xlsx", {**SMALL_TABLE, (999_999, 9): ("x", "General")})
    rewrite_sheet(path, lambda xml: xml.replace("A1:J1000000", "A1:B2").replace('<c r="J1', '<c cm="0" r="J1'))

    with pytest.raises(LimitError, match="J1000000"):
        elute.read(path)


def test_distant_cell_without_value_is_ignored(tmp_path):
    path = write_cells(tmp_path / "a.xlsx", {**SMALL_TABLE, (1_048_575, 16_383): (None, "0.00")})

    assert read_grids(path.read_bytes(), path.name)[0].rows == [["Time", "F1"], [1, 5]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_truncated_workbook_is_reported(suffix, tmp_path):
    path = write_cells(tmp_path / f"a{suffix}", SMALL_TABLE)
    assert list_sheet_names(path) == ["Data"]
    path.write_bytes(path.read_bytes()[:600])

    with pytest.raises(elute.EluteError, match="cannot be opened as a workbook"):
        elute.read(path)
    assert list_sheet_names(path) == []
