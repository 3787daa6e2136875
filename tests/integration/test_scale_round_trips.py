"""Tests that a scale converts only what it should, and that a written table keeps its meaning."""

import pandas as pd
import pytest

import elute
from elute.reading.builders.query import read_query

CURVES = pd.DataFrame(
    {
        "Formulation": [name for name in "ABC" for _ in range(3)],
        "Drug loading (%)": [loading for loading in (0.75, 0.33, 0.31) for _ in range(3)],
        "Time (h)": [1, 2, 4] * 3,
        "Release": [0.1, 0.3, 0.6, 0.2, 0.4, 0.7, 0.3, 0.5, 0.9],
    }
)


@pytest.mark.parametrize("header", ["Drug loading (%)", "EE"])
def test_training_and_query_read_descriptor_alike(header):
    table = CURVES.rename(columns={"Drug loading (%)": header})
    dataset = elute.read(table, scale="fraction")
    query = read_query(table, dataset.roles, options={"scale": "fraction"})
    assert query.dataset.table[header].tolist() == table[header].tolist() == dataset.table[header].tolist()


def test_scale_of_file_leaves_loading_in_percent(tmp_path):
    CURVES.to_csv(tmp_path / "a.csv", index=False)
    CURVES.assign(Release=100 * CURVES["Release"]).to_csv(tmp_path / "b.csv", index=False)
    sources = [
        elute.FileSource(tmp_path / "a.csv", scale="fraction"),
        elute.FileSource(tmp_path / "b.csv", scale="percent"),
    ]
    assert set(elute.read(sources).table["Drug loading (%)"]) == {0.75, 0.33, 0.31}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([0.1, 0.4, 0.2, 0.8], {"scale": "percent"}, [0.1, 0.4, 0.2, 0.8]),
        ([0.1, 0.4, 20, 80], {"scale": "mixed"}, [10, 40, 20, 80]),
        ([5, 20, 10, 40], {"dose": 50}, [10, 40, 20, 80]),
    ],
)
def test_inspect_output_reads_back_without_options(values, options, expected, suffix, tmp_path):
    table = pd.DataFrame({"Formulation": list("AABB"), "Time": [1, 2, 1, 2], "Released": values})
    elute.inspect(table, time_unit="h", out=tmp_path / f"out{suffix}", **options)
    profiles = elute.inspect(tmp_path / f"out{suffix}").profiles
    assert (profiles.time_unit, profiles.dose) == ("h", 100)
    assert profiles.value.tolist() == pytest.approx(expected)


def test_inspect_output_states_scale_of_single_values(tmp_path):
    table = pd.DataFrame({"PLGA (mg)": [1, 2, 3, 4], "EE": [0.2, 0.5, 0.4, 0.9]})
    elute.inspect(table, scale="fraction", out=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["EE (%)"].tolist() == pytest.approx([20, 50, 40, 90])


def test_read_suggests_keyword():
    with pytest.raises(TypeError, match="Did you mean 'target'"):
        elute.read(CURVES, targte="Release")


def test_inspect_writes_no_assumed_scale(tmp_path):
    table = pd.DataFrame({"Time (h)": [1, 2, 4], "A": [0.1, 0.2, 0.45], "B": [0.15, 0.3, 0.4]})
    with pytest.raises(elute.AmbiguousInputError):
        elute.inspect(table, out=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_scale_note_names_source_columns():
    table = pd.DataFrame({"Time (h)": [1, 2, 4], "Gel": [10, 20, 45], "Film": [15, 30, 40]})
    assert "Read 'Gel', 'Film' as a percentage." in elute.inspect(table).notes
    assert not any("as a percentage" in note for note in elute.inspect(table, dose=50).notes)
