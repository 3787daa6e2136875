"""The examples in the manual and the README run without error."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import elute
from tests.support.cli import run_cli
from tests.support.tables import simulate_tablets

pytestmark = pytest.mark.slow

REPOSITORY_DIRECTORY = Path(__file__).parents[2]
MANUAL_DIRECTORY = REPOSITORY_DIRECTORY / "docs"
DEMO_DIRECTORY_NAME = "elute-demo"
CODE_BLOCK = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
NAMED_CSV_BLOCK = re.compile(r"```csv (\S+)\n(.*?)```", re.DOTALL)


def collect_manual_examples():
    """List (language, code) of each example whose input files come from the demo or from how-to.md."""
    examples = []
    for page_path in sorted(MANUAL_DIRECTORY.glob("*.md")):
        code_blocks = CODE_BLOCK.findall(page_path.read_text(encoding="utf-8"))
        for index, (language, code) in enumerate(code_blocks):
            if page_path.stem == "how-to" or DEMO_DIRECTORY_NAME in code:
                examples.append(pytest.param(language, code, id=f"{page_path.stem}-{index}"))
    return examples


def run_command_line(command_line):
    """Run `command_line`, which starts with "elute", and return its exit code."""
    return run_cli(*shlex.split(command_line)[1:])


def write_readme_inputs(demo_directory, output_directory):
    """Write the input files that the README names to `output_directory`, partly from those in `demo_directory`."""
    dissolution = pd.read_csv(demo_directory / "simulated_dissolution.csv")
    tablets = simulate_tablets(6)
    is_new = tablets["Formulation"] == "F6"
    tables = {
        "lab.xlsx": dissolution,
        "lots.xlsx": dissolution.replace({"Reference": "Ref"}),
        "absorbance.xlsx": pd.read_csv(demo_directory / "simulated_absorbance.csv"),
        "study.xlsx": tablets[~is_new],
        "new.xlsx": tablets[is_new].drop(columns="Release (%)"),
        "first_week.xlsx": tablets[is_new].head(3),
    }
    for file_name, table in tables.items():
        table.to_excel(output_directory / file_name, index=False)
    shutil.copy(demo_directory / "simulated_calibration.csv", output_directory / "line.csv")


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """Return a directory with the output of the demo and the tables that how-to.md prints."""
    directory = tmp_path_factory.mktemp("docs")
    assert run_cli("demo", "--out", directory / DEMO_DIRECTORY_NAME) == 0
    how_to_text = (MANUAL_DIRECTORY / "how-to.md").read_text(encoding="utf-8")
    for file_name, csv_text in NAMED_CSV_BLOCK.findall(how_to_text):
        (directory / file_name).write_text(csv_text, encoding="utf-8")
    return directory


@pytest.mark.parametrize(("language", "code"), collect_manual_examples())
def test_manual_example_runs_and_prints_output(language, code, example_directory, monkeypatch, capsys):
    monkeypatch.chdir(example_directory)
    if language == "sh":
        for command_line in code.splitlines():
            assert run_command_line(command_line) == 0, command_line
    else:
        exec(code, {})
    assert capsys.readouterr().out


def test_readme_commands_run_and_write_their_outputs(example_directory, tmp_path, monkeypatch):
    write_readme_inputs(example_directory / DEMO_DIRECTORY_NAME, tmp_path)
    monkeypatch.chdir(tmp_path)
    readme_text = (REPOSITORY_DIRECTORY / "README.md").read_text(encoding="utf-8")
    # `elute app` runs until it is interrupted.
    command_lines = re.findall(r"^elute (?!app\b).*$", readme_text, re.MULTILINE)
    assert command_lines
    for command_line in command_lines:
        assert run_command_line(command_line) == 0, command_line
        for file_name in re.findall(r"--(?:out|report) (\S+)", command_line):
            assert (tmp_path / file_name).stat().st_size > 0


def test_demo_labels_all_outputs_as_simulated(example_directory):
    demo_directory = example_directory / DEMO_DIRECTORY_NAME
    for path in [*demo_directory.glob("*.csv"), *demo_directory.glob("*.html")]:
        assert "Simulated" in path.read_text(encoding="utf-8"), path
    assert elute.load(demo_directory / "model.elute").provenance.is_simulated


def test_demo_does_not_overwrite_edited_table(example_directory, tmp_path):
    demo_directory = shutil.copytree(example_directory / DEMO_DIRECTORY_NAME, tmp_path / "demo")
    edited_path = demo_directory / "simulated_new.csv"
    edited_path.write_text("edited by the user")
    assert run_cli("demo", "--out", demo_directory) == 2
    assert edited_path.read_text() == "edited by the user"
