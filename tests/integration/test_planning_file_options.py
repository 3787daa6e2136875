"""`design` and `suggest` have the reading options that their error messages advise."""

import pandas as pd
import pytest

import elute
from tests.support.cli import run_cli
from tests.support.tables import simulate_tablets

pytestmark = pytest.mark.slow

RELEASE_GOAL = ("--goal", "maximise Release@2h")


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("planning") / "tablets.elute"
    elute.train(simulate_tablets(5), model="knn", out=path)
    return path


@pytest.fixture
def workbook_path(tmp_path):
    """Return a workbook whose two sheets have different descriptors."""
    path = tmp_path / "two_sheets.xlsx"
    table = simulate_tablets(8)
    with pd.ExcelWriter(path) as writer:
        table.to_excel(writer, sheet_name="First", index=False)
        table.assign(**{"Humidity (%)": 40}).to_excel(writer, sheet_name="Second", index=False)
    return path


@pytest.mark.parametrize(
    ("command", "file_flag", "sheet_flag"),
    [
        ("suggest", "--candidates", "--sheet"),
        ("suggest", "--pending", "--sheet"),
        ("suggest", "--given", "--given-sheet"),
        ("design", "--given", "--given-sheet"),
    ],
)
def test_advised_sheet_flag_resolves_error(command, file_flag, sheet_flag, model_path, workbook_path, capsys):
    arguments = (command, model_path, *RELEASE_GOAL, "-n", 1, file_flag, workbook_path)
    assert run_cli(*arguments) == 2
    assert sheet_flag in capsys.readouterr().err
    assert run_cli(*arguments, sheet_flag, "First") == 0


def test_sheet_is_not_applied_to_csv_file_beside_workbook(model_path, workbook_path, tmp_path):
    pending_path = tmp_path / "pending.csv"
    simulate_tablets(8).query("Formulation == 'F1'").to_csv(pending_path, index=False)
    file_arguments = ("--candidates", workbook_path, "--pending", pending_path, "--sheet", "First")
    assert run_cli("suggest", model_path, *RELEASE_GOAL, "-n", 1, *file_arguments) == 0


def test_advised_dose_flag_converts_reference_amounts(model_path, tmp_path, capsys):
    reference_path = tmp_path / "reference.csv"
    amounts = pd.DataFrame({"Time (h)": [1, 2, 4, 8], "Release (mg)": [40, 70, 120, 170]})
    amounts.to_csv(reference_path, index=False)
    arguments = ("design", model_path, "--goal", "f2>=50", "--reference", reference_path)
    assert run_cli(*arguments) == 2
    assert "--dose" in capsys.readouterr().err
    assert run_cli(*arguments, "--dose", 200) == 0
