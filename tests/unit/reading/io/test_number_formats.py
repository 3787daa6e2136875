"""Reading of percentages and durations by the number format of their cells."""

import datetime

import pytest
import xlsxwriter

import elute
from elute.reading.io.files import read_grids
from elute.reading.io.number_formats import find_converter

MINUTES_PER_DAY = 1_440
RELEASE = [12.0, 27.5, 41.0, 76.0, 94.0]


def write_workbook(path, columns, *, origin=(0, 0), options=None):
    """Write `columns`, which maps each header to its values and their number format, starting at `origin`."""
    first_row, first_column = origin
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet = workbook.add_worksheet()
        for column_index, (header, (values, number_format)) in enumerate(columns.items(), first_column):
            sheet.write(first_row, column_index, header)
            sheet.write_column(first_row + 1, column_index, values, workbook.add_format({"num_format": number_format}))
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.644, "0%", "64.4%"),
        (0.07, "0.00%", "7%"),
        (0.01234, "0.000 %", "1.2340%"),
        (-0.02, "0.0%;[Red]-0.0%", "-2%"),
        (0.85, '0.00"%"', "0.85%"),
        (45, "0\\%", "45%"),
        (0.85, "0.00_%", 0.85),
        (0.85, "0.00", 0.85),
        ("failed", "0%", "failed"),
        (45_000.375, "h:mm", datetime.datetime(2023, 3, 15, 9)),
    ],
)
def test_cell_is_read_as_displayed(tmp_path, value, number_format, expected):
    path = write_workbook(tmp_path / "cell.xlsx", {"A": ([value], number_format)}, origin=(3, 2))

    (grid,) = read_grids(path.read_bytes(), path.name)

    assert grid.rows == [["A"], [expected]]


def test_fit_reads_percent_cells_beside_plain_percentages(tmp_path):
    columns = {
        "Time (h)": ([1, 2, 4, 8, 12], "General"),
        "Formatted": ([value / 100 for value in RELEASE], "0%"),
        "Plain": (RELEASE, "General"),
    }

    table = elute.fit(write_workbook(tmp_path / "mixed.xlsx", columns), law="higuchi").table

    assert table["k"][0] == pytest.approx(table["k"][1])


def test_read_takes_percent_cells_as_percentages(tmp_path):
    columns = {"Lipid (mg)": ([30, 10, 50, 20, 45], "General"), "EE": ([value / 100 for value in RELEASE], "0.0%")}

    dataset = elute.read(write_workbook(tmp_path / "batches.xlsx", columns))

    assert dataset.table["EE"].tolist() == RELEASE
    assert dataset.roles.targets[0].unit == "%"


@pytest.mark.parametrize("is_1904_system", [False, True])
@pytest.mark.parametrize(
    ("header", "number_format", "minutes", "expected"),
    [
        ("Time (mm:ss)", "mm:ss", [5, 10, 15, 30, 45], [5, 10, 15, 30, 45]),
        ("Time", "mm:ss.0", [0.5, 10, 15, 60, 90], [0.5, 10, 15, 60, 90]),
        ("Time (min)", "[mm]:ss", [5, 10, 15, 60, 120], [5, 10, 15, 60, 120]),
        ("Time (h:mm)", "h:mm", [30, 480, 1_440, 2_160, 4_320], [0.5, 8, 24, 36, 72]),
        ("Time (h)", "[h]:mm:ss", [30, 480, 1_440, 2_160, 4_320], [0.5, 8, 24, 36, 72]),
    ],
)
def test_read_converts_duration_cells(tmp_path, header, number_format, minutes, expected, is_1904_system):
    columns = {
        header: ([value / MINUTES_PER_DAY for value in minutes], number_format),
        "F1": (RELEASE, "General"),
        "F2": ([value / 2 for value in RELEASE], "General"),
    }

    dataset = elute.read(write_workbook(tmp_path / "times.xlsx", columns, options={"date_1904": is_1904_system}))

    assert sorted(set(dataset.table[dataset.roles.time_column])) == pytest.approx(expected)


def test_read_leaves_out_descriptor_of_durations(tmp_path):
    columns = {
        "Lipid (mg)": ([30, 10, 50, 20, 45], "General"),
        "Mixing": ([value / MINUTES_PER_DAY for value in (1, 2, 1, 3, 2)], "mm:ss"),
        "EE (%)": (RELEASE, "General"),
    }

    dataset = elute.read(write_workbook(tmp_path / "batches.xlsx", columns))

    assert dataset.roles.ignored == ("Mixing",)


def test_read_takes_units_from_number_formats(tmp_path):
    columns = {
        "Time": ([5, 10, 15, 30, 45], '0" min"'),
        "F1": (RELEASE, "General"),
        "F2": ([value / 2 for value in RELEASE], "General"),
    }

    dataset = elute.read(write_workbook(tmp_path / "times.xlsx", columns))

    assert dataset.roles.time_unit == "min"
    assert sorted(set(dataset.table[dataset.roles.time_column])) == [5, 10, 15, 30, 45]


@pytest.mark.parametrize("header", ["Lipid", "Lipid (mg)", "Lipid mg"])
def test_read_keeps_descriptor_with_unit_in_number_format(header, tmp_path):
    columns = {header: ([30, 10, 50, 20, 45], '0.0" mg"'), "EE (%)": (RELEASE, "General")}

    dataset = elute.read(write_workbook(tmp_path / "batches.xlsx", columns))

    (name,) = dataset.roles.numeric_features
    assert dataset.table[name].tolist() == [30, 10, 50, 20, 45]


def test_fit_does_not_take_amounts_in_number_format_as_percentages(tmp_path):
    columns = {"Time (h)": ([1, 2, 4, 8, 12], "General"), "F1": (RELEASE, '0.0" mg"'), "F2": (RELEASE, '0.0" mg"')}

    with pytest.raises(elute.EluteError, match="`dose`"):
        elute.fit(write_workbook(tmp_path / "amounts.xlsx", columns), law="higuchi")


@pytest.mark.parametrize(
    ("format_code", "expected"),
    [('0.0" µg/cm²"', "2000 µg/cm²"), ('0" µmol"', "2000 µmol"), ('0.0,"mg"', "2 mg"), ('#,##0" mg"', "2000 mg")],
)
def test_format_gives_any_unit_of_amount(format_code, expected):
    assert find_converter(format_code)(2000.0) == expected
