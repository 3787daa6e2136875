"""Whole commands on the command line: their output, exit codes and imports."""

import errno
import json
import os
import re
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import elute
from tests.support.cli import HTML_INJECTION, get_imported_modules, run_cli
from tests.support.tables import simulate_tablets


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate_tablets(5).to_csv("data.csv", index=False)


def read_working_directory():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.slow
def test_train_and_predict_print_only_json(capsys):
    training_flags = ("--out", "m.elute", "--model", "k-NN", "--ignore", "filler", "--scores", "s.csv", "--json")
    assert run_cli("train", "data.csv", *training_flags) == 0
    training = json.loads(capsys.readouterr().out)
    scores = training["targets"]["Release (%)"]
    assert {"mae", "baseline_mae", "coverage", "beats_baseline"} <= set(scores)
    assert scores["mae"] == pytest.approx(pd.read_csv("s.csv")["mae"][0])
    assert training["roles"]["ignored"] == ["Filler"]

    assert run_cli("predict", "m.elute", "data.csv", "--out", "p.csv", "--json") == 0
    actual = pd.DataFrame(json.loads(capsys.readouterr().out)["predictions"])
    pd.testing.assert_frame_equal(actual, pd.read_csv("p.csv"))
    pd.testing.assert_frame_equal(actual, elute.predict("m.elute", simulate_tablets(5)).table)


@pytest.mark.slow
def test_reports_are_offline_and_escape_user_text(capsys):
    target = f"Release [/b] {HTML_INJECTION}"
    table = simulate_tablets(5).rename(columns={"Release (%)": target})
    table.replace({"F1": HTML_INJECTION, "F2": "=1+1", "F3": "007"}).to_csv("data.csv", index=False)
    output_flags = ("--out", "m.elute", "--report", "t.html", "--figures", "figures")
    assert run_cli("train", "data.csv", "--target", target, *output_flags) == 0
    assert target in capsys.readouterr().out
    assert run_cli("predict", "m.elute", "data.csv", "--out", "p.xlsx", "--report", "p.html") == 0

    for filename in ("t.html", "p.html"):
        page = Path(filename).read_text(encoding="utf-8")
        assert "<img" not in page
        assert "&lt;img" in page
        assert not re.search(r"""(src|href)=["']?(https?:)?//|url\(["']?http""", page)
    report = Path("t.html").read_text(encoding="utf-8")
    positions = [report.index(text) for text in ("The descriptors", "<svg", "<table", "Methods")]
    assert positions == sorted(positions)
    assert [path.read_bytes()[:4] for path in sorted(Path("figures").iterdir())] == [b"\x89PNG", b"<svg"] * 5

    data_type_by_value = {cell.value: cell.data_type for cell in openpyxl.load_workbook("p.xlsx").active["A"]}
    assert data_type_by_value["=1+1"] == "s"
    assert data_type_by_value["007"] == "s"
    assert run_cli("predict", "m.elute", "data.csv", "--out", "p.csv") == 0
    assert "\n'=1+1," in Path("p.csv").read_text()
    assert "=1+1" in set(elute.read("p.csv", target=target).table["Formulation"])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["train", "absent.csv", "--out", "old.elute"], "Cannot read absent.csv"),
        (["train", "data.csv", "--out", "old.elute", "--group", "nope"], "no column 'nope'"),
        (["train", "data.csv", "--out", "./data.csv"], "overwrite an input"),
        (["train", "data.csv", "--out", "other.xlsx"], "--out is the model file"),
        (["train", "data.csv", "--out", "a.html", "--report", "a.html"], "its own file"),
        (["train", "data.csv", "--out", "data.csv/m.elute"], "cannot be written"),
        (["train", "data.csv", "--out", "."], "must be a file"),
        (["train", "data.csv", "--seed", "x"], "--seed"),
        (["train"], "FILE"),
        (["predict", "old.elute", "data.csv", "--out", "p.csv"], "damaged"),
        (["predict", "old.elute", "data.csv", "--out", "p.txt"], "must end in .csv or .xlsx"),
        (["predict", "old.elute", "data.csv", "--times", "soon"], "--times must be numbers"),
    ],
)
def test_invalid_input_exits_with_2_and_changes_no_file(arguments, expected_message, capsys):
    Path("old.elute").write_text("existing content")
    expected_files = read_working_directory()
    assert run_cli(*arguments) == 2
    output = capsys.readouterr()
    assert expected_message in output.err
    assert not output.out
    assert read_working_directory() == expected_files


@pytest.mark.parametrize("format_flags", [(), ("--json",)])
def test_notes_spell_parameters_as_flags(format_flags, capsys):
    curves = pd.DataFrame({"Time": [10, 20, 30, 45], "Ref": [30, 55, 75, 90], "Test": [28, 52, 74, 88]})
    curves.to_csv("curves.csv", index=False)
    assert run_cli("compare", "curves.csv", *format_flags) == 0
    output = capsys.readouterr().out
    assert "--time-unit settles it" in output
    assert "`time_unit`" not in output


@pytest.mark.slow
def test_full_disk_keeps_existing_file(trained, monkeypatch):
    def raise_disk_full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("old.elute").write_text("existing content")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(elute.EluteError, match="No space left"):
        elute.save(trained.model, "old.elute")
    assert Path("old.elute").read_text() == "existing content"
    assert {path.name for path in Path().iterdir()} == {"data.csv", "old.elute"}


def test_help_imports_no_scientific_library():
    assert not get_imported_modules("--help") & {"numpy", "pandas"}


@pytest.mark.slow
def test_predict_imports_no_training_library(model_file, depots):
    _, new_studies = depots
    new_studies.to_csv("new.csv", index=False)
    modules = get_imported_modules("predict", str(model_file), "new.csv")
    assert not modules & {"sklearn", "xgboost", "scipy", "vl_convert"}


def test_read_matches_column_name_without_unit():
    assert elute.read("data.csv", ignore="force").roles.ignored == ("Force (kN)",)
