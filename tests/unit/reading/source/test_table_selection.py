"""Tests of finding the table of results among settings, calculations, other quantities and other sheets."""

import pandas as pd
import pytest

import elute
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

HEADER = ["Time (min)", "V1", "V2"]
PERCENT_ROWS = [[5, 20, 22], [10, 40, 42], [20, 80, 82]]
EXPECTED_PERCENTAGES = [20, 40, 80, 22, 42, 82]


def scale_rows(factor):
    return [[time, first * factor, second * factor] for time, first, second in PERCENT_ROWS]


def write_instrument_report(path):
    rows = [["Absorbance"], HEADER, *scale_rows(0.01), [], ["% Released"], HEADER, *PERCENT_ROWS, []]
    return write_rows(path, [*rows, ["mg released"], HEADER, *scale_rows(2)])


def test_profiles_come_from_percent_block(tmp_path):
    assert read_profiles(write_instrument_report(tmp_path / "report.csv"), {}).value.tolist() == EXPECTED_PERCENTAGES


def test_release_comes_from_absorbance_block(tmp_path):
    result = elute.release(write_instrument_report(tmp_path / "report.csv"), slope=0.01, volume=1000, withdrawn=0)
    assert result["Release (mg)"].tolist() == pytest.approx(EXPECTED_PERCENTAGES)


def test_settings_above_narrow_table_are_skipped(tmp_path):
    rows = [["Drug", "X"], ["Speed", 50], ["Density", 1.2], ["Time (h)", "Released (%)"], [1, 30], [2, 50], [4, 90]]
    assert read_profiles(write_rows(tmp_path / "run.csv", rows), {}).value.tolist() == [30, 50, 90]


def test_calculations_below_table_are_skipped(tmp_path):
    rows = [HEADER, *PERCENT_ROWS, [], ["", "residual", "residual"], ["", 0.1, 0.2], ["", 0.3, 0.1]]
    assert read_profiles(write_rows(tmp_path / "run.csv", rows), {}).value.tolist() == EXPECTED_PERCENTAGES


@pytest.mark.parametrize("header", [HEADER, ["Time (min)", "Gel", "Cream"]])
def test_stacked_tables_without_captions_are_not_pooled(header, tmp_path):
    path = write_rows(tmp_path / "lots.csv", [header, *PERCENT_ROWS, [], header, *scale_rows(0.5)])
    table = elute.inspect(path).table
    assert table.groupby("Section")["Release"].max().to_dict() == {"Table 1": 82, "Table 2": 41}


@pytest.mark.parametrize(("prefix", "start", "count"), [("F", 60, 40), ("Batch ", 101, 40), ("F", 1, 210)])
def test_numbered_formulations_are_not_spectrum(prefix, start, count, tmp_path):
    header = ["Time (h)", *(f"{prefix}{start + index}" for index in range(count))]
    rows = [[time, *(time * (10 + index % 7) for index in range(count))] for time in (1, 2, 3, 5)]
    assert len(read_profiles(write_rows(tmp_path / "screen.csv", [header, *rows]), {}).curves) == count


def test_single_curve_keeps_name_beside_formulation_table(tmp_path):
    tests = [["Formulation", "Grade", "1 h", "2 h", "4 h"], ["A", "K4M", 30, 50, 80], ["B", "K4M", 20, 40, 70]]
    reference = [["Time (h)", "Brand"], [1, 25], [2, 45], [4, 75]]
    paths = [write_rows(tmp_path / "a.csv", tests), write_rows(tmp_path / "b.csv", reference)]
    assert read_profiles(paths, {}).curves.labels["Formulation"].tolist() == ["A", "B", "Brand"]


def test_sheet_of_references_is_skipped(tmp_path):
    sheets = {
        "Sources": [["Paper", "Journal", "Year"], ["P1", "A", 2001], ["P2", "B", 2005]],
        "Results": [["Polymer (mg)", "EE (%)"], [10, 50], [20, 60], [30, 75]],
    }
    assert elute.read(write_rows(tmp_path / "review.xlsx", sheets)).table["EE (%)"].tolist() == [50, 60, 75]


def test_event_log_sheet_is_skipped(tmp_path):
    sheets = {"Log": [["Time", "Event"], [1, "Start"], [2, "Stop"]], "Run": [HEADER, *PERCENT_ROWS]}
    assert read_profiles(write_rows(tmp_path / "run.xlsx", sheets), {}).value.tolist() == EXPECTED_PERCENTAGES


def test_sheets_that_differ_in_a_record_column_are_stacked(tmp_path):
    path = tmp_path / "lots.xlsx"
    curve = pd.DataFrame({"Time (h)": [1, 2, 4, 8], "Release (%)": [20, 40, 65, 90]})
    with pd.ExcelWriter(path) as writer:
        curve.assign(Analyst="AB").to_excel(writer, sheet_name="Gel", index=False)
        curve.to_excel(writer, sheet_name="Film", index=False)
    assert len(elute.inspect(path).profiles.curves) == 2
