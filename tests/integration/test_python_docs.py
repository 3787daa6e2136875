"""The API reference is current and complete, and the example notebook runs."""

import inspect
from pathlib import Path

import nbformat
import pytest
from docstring_parser import DocstringStyle, parse
from nbclient import NotebookClient

import elute
from scripts.generate_api_reference import OUTPUT_PATH, render_api_reference

pytestmark = pytest.mark.slow

NOTEBOOK_PATH = Path(__file__).parents[2] / "docs" / "tour.ipynb"
CELL_TIMEOUT_SECONDS = 300


def test_api_reference_matches_docstrings():
    actual = OUTPUT_PATH.read_text(encoding="utf-8")
    assert actual == render_api_reference(), "Run scripts/generate_api_reference.py."


@pytest.mark.parametrize("name", elute.__all__)
def test_export_documents_every_parameter(name):
    export = getattr(elute, name)
    assert export.__doc__
    if inspect.isclass(export):
        return
    entries = parse(inspect.getdoc(export), DocstringStyle.NUMPYDOC).params
    documented_names = {word.strip(" *") for entry in entries for word in entry.arg_name.split(",")}
    assert set(inspect.signature(export).parameters) <= documented_names


def test_notebook_runs_and_displays_results_and_figures(tmp_path):
    notebook = nbformat.read(NOTEBOOK_PATH, as_version=4)
    NotebookClient(notebook, timeout=CELL_TIMEOUT_SECONDS, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    displays = ["".join(map(str, output.data.values())) for output in outputs if "data" in output]
    assert any("f2" in display and "<table" in display for display in displays)
    assert any("<svg" in display or "image/svg+xml" in display for display in displays)
