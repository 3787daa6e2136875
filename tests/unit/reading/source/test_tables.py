"""Tests of per-file reading options, and of sources of the wrong type."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute import FileSource
from elute.reading.builders.profiles import read_profiles

RELEASE = [20.5, 41.5, 66.5, 90.5]
MINUTES = [30, 60, 120, 240]
HOURS = [0.5, 1, 2, 4]


def build_curve(time_header, times, offset=0):
    return pd.DataFrame({time_header: times, "Release (%)": np.add(RELEASE, offset)})


def write_csv(path, table):
    table.to_csv(path, index=False)
    return path


@pytest.fixture
def workbook(tmp_path):
    path = tmp_path / "lots.xlsx"
    with pd.ExcelWriter(path) as writer:
        build_curve("Time (min)", MINUTES).to_excel(writer, sheet_name="Lot 1", index=False)
        build_curve("Time (min)", MINUTES, -10).to_excel(writer, sheet_name="Lot 2", index=False)
    return path


@pytest.fixture
def hourly_file(tmp_path):
    return write_csv(tmp_path / "new.csv", build_curve("Time", HOURS, -5))


def test_compare_applies_options_of_each_file(workbook, hourly_file):
    sources = [FileSource(workbook, sheet="Lot 1"), FileSource(hourly_file, time_unit="h")]
    result = elute.compare(sources, reference="lots", times="all")
    assert result["f2"].tolist() == pytest.approx([50 * np.log10(100 / np.sqrt(1 + 5**2))])


def test_file_sheet_overrides_command_sheet(workbook):
    assert read_profiles(FileSource(workbook, sheet="Lot 1"), {"sheet": "Lot 2"}).value.tolist() == RELEASE


def test_command_time_unit_applies_to_other_files(hourly_file, tmp_path):
    other_file = write_csv(tmp_path / "old.csv", build_curve("Time", MINUTES))
    profiles = read_profiles([FileSource(hourly_file, time_unit="h"), other_file], {"time_unit": "min"})
    assert profiles.time_unit == "h"
    assert profiles.time.tolist() == 2 * HOURS


@pytest.mark.parametrize(
    ("table", "time_name"),
    [
        (pd.DataFrame({"Time": HOURS, "A": RELEASE, "B": RELEASE}), None),
        (pd.DataFrame([["A", *RELEASE], ["B", *RELEASE]], columns=["Formulation", *HOURS]), None),
        (build_curve("Time (h)", HOURS), "Time"),
        (build_curve("Incubation", HOURS), "Incubation"),
    ],
)
def test_time_unit_applies_in_each_layout(table, time_name, tmp_path):
    source = FileSource(write_csv(tmp_path / "curves.csv", table), time_unit="hours")
    profiles = read_profiles(source, {"time": time_name})
    assert profiles.time_unit == "h"
    assert np.unique(profiles.time).tolist() == HOURS


def test_sheets_of_one_workbook_are_separate_sources(workbook):
    profiles = read_profiles([FileSource(workbook, sheet="Lot 2"), FileSource(workbook, sheet="Lot 1")], {})
    assert profiles.curves.ids.tolist() == ["Lot 2", "Lot 1"]


@pytest.mark.parametrize("other_sheet", [None, "lot 1"])
def test_repeated_sheet_is_rejected(workbook, other_sheet):
    with pytest.raises(elute.EluteError, match="given twice"):
        elute.fit([FileSource(workbook, sheet="Lot 1"), FileSource(workbook, sheet=other_sheet)])


def test_trace_converts_times_of_each_file(tmp_path):
    seconds = np.arange(120.0)
    signal = 100 + 5 * seconds
    first_path = write_csv(tmp_path / "a.csv", pd.DataFrame({"Time (s)": seconds, "Intensity": signal}))
    second_path = write_csv(tmp_path / "b.csv", pd.DataFrame({"Time": seconds / 60, "Intensity": signal}))
    result = elute.trace([first_path, FileSource(second_path, time_unit="min")], baseline=100, plateau=900)
    assert result["Time (s)"].tolist() == pytest.approx([*seconds, *seconds])


def test_release_finds_calibration_beside_selected_sheet(tmp_path):
    path = tmp_path / "assay.xlsx"
    standards = pd.DataFrame({"Concentration (µg/mL)": [0, 20, 50], "Absorbance": [0, 0.2, 0.5]})
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Time": [1, 2, 4], "Absorbance": [0.1, 0.2, 0.4]}).to_excel(writer, sheet_name="Run", index=False)
        standards.to_excel(writer, sheet_name="Standards", index=False)
    result = elute.release(FileSource(path, sheet="Run", time_unit="h"), volume=100, withdrawn=0, dose=5)
    assert result["Time (h)"].tolist() == [1, 2, 4]
    assert result["Release (%)"].tolist() == pytest.approx([20, 40, 80])


@pytest.mark.parametrize("command", [elute.fit, elute.inspect, elute.read, elute.trace])
def test_conflicting_time_unit_is_rejected(command, workbook):
    with pytest.raises(elute.EluteError, match=r"is h, but its column 'Time \(min\)' is in min"):
        command(FileSource(workbook, time_unit="h"))


def test_inapplicable_options_are_rejected(hourly_file, tmp_path):
    batch_file = write_csv(tmp_path / "batches.csv", pd.DataFrame({"PLGA": [1, 2, 3], "EE (%)": [50, 60, 70]}))
    with pytest.raises(elute.EluteError, match="no single time column"):
        elute.inspect(FileSource(batch_file, time_unit="h"))
    with pytest.raises(elute.EluteError, match="has no sheets"):
        elute.inspect(FileSource(batch_file, sheet="Lot 1"))
    with pytest.raises(elute.EluteError, match="No times are read"):
        elute.release(hourly_file, calibration=FileSource(batch_file, time_unit="h"))
    with pytest.raises(elute.EluteError, match="do not apply to spectra"):
        elute.read(batch_file, spectra=FileSource(hourly_file, sheet="Lot 1"))
    with pytest.raises(elute.EluteError, match="do not apply to a model file"):
        elute.load(FileSource(tmp_path / "model.elute", sheet="Lot 1"))


@pytest.mark.parametrize("arguments", [{"path": 3}, {"path": "a", "sheet": 1}, {"path": "a", "time_unit": "kg"}])
def test_file_source_rejects_invalid_arguments(arguments):
    with pytest.raises(elute.EluteError, match="must be"):
        FileSource(**arguments)


def test_output_cannot_overwrite_file_source(hourly_file):
    with pytest.raises(elute.EluteError, match="would overwrite an input"):
        elute.fit([FileSource(hourly_file, time_unit="h")], out=hourly_file)


@pytest.mark.parametrize("name", ["read", "inspect", "fit", "compare", "release", "trace", "train"])
@pytest.mark.parametrize("data", [None, {"Time": [1, 2]}, np.ones((3, 2)), [1.5, 2.5], []], ids=repr)
def test_command_rejects_table_of_wrong_type(name, data):
    with pytest.raises(elute.EluteError, match="A table must be a file's path or a pandas DataFrame or Series, not"):
        getattr(elute, name)(data)
