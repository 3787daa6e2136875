"""Tests of the account that `inspect` gives of each sheet, and of its open questions."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import elute
from elute import FileSource, cli

CLOCK_TIMES = "Time,Release (%)\n5:30,20\n10:00,40\n15:30,65\n30:00,90\n"


@pytest.fixture
def workbook_path(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Run"
    rows = [
        ["Dissolution of lot 7"],
        [],
        ["Time (min)", "Gel", "Film", "Mean"],
        *([time, gel, gel - 10, gel - 5] for time, gel in ((5, 20), (10, 40), (20, 65), (30, 90))),
        [],
        ["Checked by AB"],
    ]
    for row in rows:
        sheet.append([None, *row] if row else row)
    workbook.create_sheet("Readme").append(["Paddle, 50 rpm"])
    workbook.save(tmp_path / "lot.xlsx")
    return tmp_path / "lot.xlsx"


def test_every_column_and_skipped_cell_is_listed(workbook_path):
    run, readme = elute.inspect(workbook_path).sheets
    assert (run.sheet, run.ranges) == ("Run", ("B4:E7",))
    assert [(column.letter, column.header, column.role, column.unit) for column in run.columns] == [
        ("B", "Time (min)", "time", "min"),
        ("C", "Gel", "target", "%"),
        ("D", "Film", "target", "%"),
        ("E", "Mean", "left out", ""),
    ]
    assert [(cells.cells, cells.text) for cells in run.skipped] == [
        ("B1", "Dissolution of lot 7"),
        ("B9", "Checked by AB"),
    ]
    assert (readme.ranges, readme.skipped[0].reason) == ((), "hidden, or no table")


def test_choices_of_the_user_are_the_reasons(workbook_path):
    run, readme = elute.inspect(FileSource(workbook_path, sheet="Run", cells="B3:D6", ignore="Film")).sheets
    assert run.ranges == ("B4:D6",)
    assert run.columns[-1].reason == "as asked"
    assert {cells.reason for cells in run.skipped} == {"outside the selected range"}
    assert readme.skipped[0].reason == "another sheet was selected"


def test_constant_and_descriptor_are_not_ids(tmp_path):
    rows = [
        f"F{index},{'PLGA' if index % 2 else 'PCL'},{10 * index},50,{time},{time * (5 + index)}"
        for index in range(1, 5)
        for time in (1, 2, 4, 8)
    ]
    path = tmp_path / "a.csv"
    # The invalid descriptor prevents training, so the roles are those of the curves.
    path.write_text("\n".join(["Formulation,Polymer,Mw,Speed,Time (h),Release (%)", *rows]).replace(",40,", ",4o,"))
    inspection = elute.inspect(path)
    assert inspection.dataset is None
    assert [column.header for column in inspection.sheets[0].columns if column.role == "id"] == ["Formulation"]


def test_open_question_is_shown_and_never_written_as_data(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text(CLOCK_TIMES)
    assert cli.run(["inspect", str(path), "--json"]) == 0
    (question,) = json.loads(capsys.readouterr().out)["questions"]
    assert [item["options"] for item in question["interpretations"]] == [{"time_unit": "min"}, {"time_unit": "h"}]
    assert cli.run(["inspect", str(path)]) == 0
    assert "--time-unit h for hours and minutes" in capsys.readouterr().out

    output_path = tmp_path / "out.csv"
    assert cli.run(["inspect", str(path), "--out", str(output_path)]) == 2
    assert not output_path.exists()
    assert cli.run(["inspect", f"{path}::time-unit=min", "--out", str(output_path)]) == 0
    assert output_path.read_text().splitlines()[1].startswith("5.5,")


def test_file_is_parsed_once(workbook_path, monkeypatch):
    from elute.reading.source import cache

    file_names = []
    read_grids = cache.read_grids
    monkeypatch.setattr(cache, "read_grids", lambda *args: file_names.append(args[1]) or read_grids(*args))
    elute.inspect(workbook_path)
    assert file_names == ["lot.xlsx"]


def test_excluded_fitted_constant_is_left_out():
    rates = [0.11, 0.32, 0.18, 0.45, 0.26, 0.07, 0.38, 0.21]
    table = pd.DataFrame(
        (f"F{index}", 10 + index % 3, rate, time, round(100 * (1 - np.exp(-rate * time)), 1))
        for index, rate in enumerate(rates, 1)
        for time in (1, 2, 4, 8, 12)
    ).set_axis(["Formulation", "Mw (kDa)", "k", "Time (h)", "Release (%)"], axis=1)
    roles = elute.inspect(table).columns.set_index("column")["role"]
    assert roles[["Formulation", "Mw (kDa)", "k"]].tolist() == ["id", "descriptor", "left out"]


def test_statistics_in_the_written_workbook_are_not_read_as_descriptors(workbook_path, tmp_path):
    output_path = tmp_path / "inspection.xlsx"
    original = elute.inspect(workbook_path, out=output_path)
    assert list(elute.inspect(output_path).table) == list(original.table)
