"""`inspect`, `release`, `fit` and `compare` through the command line, with every kind of output."""

import json
import re
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import elute
from elute.datasets.dissolution import simulate_absorbance, simulate_dissolution
from tests.support.cli import HTML_INJECTION, get_imported_modules, run_cli

FORMULA_TEXT = "=A1+B1"
ARGUMENTS_BY_COMMAND = {
    "inspect": ["vessels.csv"],
    "release": ["readings.csv", "--slope", 0.021, "--volume", 50, "--withdrawn", 2, "--dose", 2, "--solubility", 1],
    "fit": ["vessels.csv", "--law", "weibull+fmax", "first-order"],
    "compare": ["vessels.csv", "--reference", "reference", "--rules", "M13B"],
}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    """Change to a directory with simulated tables whose product names are HTML and a formula."""
    monkeypatch.chdir(tmp_path)
    simulate_dissolution().replace({"Lot A": HTML_INJECTION, "Lot B": FORMULA_TEXT}).to_csv("vessels.csv", index=False)
    simulate_absorbance().replace({"F1": HTML_INJECTION, "F2": FORMULA_TEXT}).to_csv("readings.csv", index=False)


@pytest.mark.slow
@pytest.mark.parametrize("command", ARGUMENTS_BY_COMMAND)
def test_page_figures_and_workbook_are_offline_labeled_and_escaped(command, capsys):
    output_flags = ["--out", "out.xlsx", "--report", "report.html", "--figures", "figures"]
    assert run_cli(command, *ARGUMENTS_BY_COMMAND[command], *output_flags) == 0
    assert "Simulated data" in capsys.readouterr().out

    page = Path("report.html").read_text(encoding="utf-8")
    assert "Simulated data" in page
    assert "<img" not in page
    assert "&lt;img" in page
    assert not re.search(r"""(src|href)=["']?(https?:)?//|url\(["']?http""", page)

    for svg_path in Path("figures").glob("*.svg"):
        assert "(simulated data)" in svg_path.read_text(encoding="utf-8")
    png_count = len(list(Path("figures").glob("*.png")))
    assert png_count > 0
    assert page.count("<svg") == png_count

    cells = [cell for sheet in openpyxl.load_workbook("out.xlsx") for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=A1")} == {"s"}


@pytest.mark.parametrize("command", ARGUMENTS_BY_COMMAND)
def test_json_is_labeled_and_csv_has_no_formula(command, capsys):
    assert run_cli(command, *ARGUMENTS_BY_COMMAND[command], "--out", "out.csv", "--json") == 0
    assert json.loads(capsys.readouterr().out)["simulated"] is True
    assert not re.search(r"(^|,)=", Path("out.csv").read_text(encoding="utf-8"), re.MULTILINE)


def test_fit_csv_has_documented_columns():
    assert run_cli("fit", "vessels.csv", "--mean", "--out", "fits.csv") == 0
    columns = ["law", "status", "sse", "aicc", "t50", "k", "fmax", "t_lag"]
    expected = elute.fit("vessels.csv", mean=True).table
    pd.testing.assert_frame_equal(pd.read_csv("fits.csv")[columns], expected[columns])


def test_compare_json_has_documented_keys(capsys):
    assert run_cli("compare", "vessels.csv", "--json") == 0
    comparisons = json.loads(capsys.readouterr().out)["comparisons"]
    actual = [(comparison["test"], comparison["verdict"]) for comparison in comparisons]
    assert actual == [(HTML_INJECTION, "similar"), (FORMULA_TEXT, "not similar")]
    for comparison in comparisons:
        assert comparison["f1"] > 0
        assert comparison["f2"] > comparison["expected_f2"]


@pytest.mark.parametrize("command", ARGUMENTS_BY_COMMAND)
def test_output_cannot_overwrite_input(command, capsys):
    arguments = ARGUMENTS_BY_COMMAND[command]
    assert run_cli(command, *arguments, "--out", arguments[0]) == 2
    assert "overwrite an input" in capsys.readouterr().err


def test_inspect_reports_statistics_and_problems():
    table = pd.DataFrame(
        {"Run": range(1, 7), "Lipid (mg)": [10, 20, None, 40, 50, 30], "EE (%)": [61, 48, 77, 52, 70, 66]}
    )
    columns = elute.inspect(table).columns.set_index("column")
    assert columns["role"].tolist() == ["id", "descriptor", "target"]
    assert columns.loc["Lipid (mg)", ["missing", "mean", "median", "max"]].tolist() == [1, 30, 30, 50]
    (problem,) = elute.inspect(table.assign(**{"MW (kDa)": [12, 24, "24-38", 38, 54, 12]})).problems
    assert "row 2 holds '24-38'" in problem


@pytest.mark.slow
@pytest.mark.real_data
def test_inspect_reads_every_real_table(shared):
    directories = ("injectables", "liposomes", "nanoparticles", "microfluidics", "dissolution", "lab-files")
    paths = [path for name in directories for path in (shared / name).iterdir() if path.suffix in (".csv", ".xlsx")]
    curve_counts = {path.name: elute.inspect(path).to_dict()["n_curves"] for path in paths}
    expected = {
        "Dataset_14_feat.xlsx": 181,
        "workbook_named_as.csv": 181,
        "shah1998.csv": 72,
        "absorbance.csv": 24,
        "absorbance_blocks.xlsx": 24,
        "liposome_EE.xlsx": 0,
    }
    assert {name: curve_counts[name] for name in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit", "compare", "release"])
def test_writing_csv_imports_no_estimator_or_page_renderer(command):
    modules = get_imported_modules(command, *map(str, ARGUMENTS_BY_COMMAND[command]), "--out", "out.csv")
    assert not modules & {"sklearn", "xgboost", "vl_convert", "jinja2"}


@pytest.mark.parametrize(("header", "values"), [("Release (mg)", [5, 15, 30, 45]), ("Drug remaining", [45, 35, 20, 5])])
def test_converted_table_is_read_without_options(header, values):
    table = pd.DataFrame({"Time": [1, 2, 4, 8], header: values, "SD": 1.0, "Size (nm)": 120, "Size SD": 8})
    converted = elute.inspect(table, dose=50, time_unit="h").convert_table(as_percent=True)
    assert converted.iloc[0].to_dict() == {"Time (h)": 1, "Release (%)": 10, "SD": 2, "Size (nm)": 120, "Size SD": 8}
    assert elute.inspect(converted).profiles.value.tolist() == pytest.approx([10, 30, 60, 90])
