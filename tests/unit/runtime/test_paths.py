"""Validation of output paths."""

from pathlib import Path

import pytest

from elute.core.exceptions import EluteError
from elute.runtime.paths import validate_output_paths


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run the test in a temporary directory that contains the files data.csv and old.csv."""
    monkeypatch.chdir(tmp_path)
    Path("data.csv").touch()
    Path("old.csv").touch()


@pytest.mark.parametrize(
    ("outputs", "expected_message"),
    [
        ({"out": "a.csv", "scores": "./a.csv"}, "`out` and `scores` are both"),
        ({"out": "a", "report": "a/b.html"}, "one name for a file and a directory"),
        ({"figures": "a/b", "out": "a"}, "one name for a file and a directory"),
        ({"out": "data.csv"}, "would overwrite an input"),
        ({"out": "."}, "must be a file"),
        ({"figures": "old.csv"}, "must be a directory"),
        ({"out": "old.csv/a.csv"}, "not a writable directory"),
    ],
)
def test_validate_output_paths_rejects_unusable_path(outputs, expected_message):
    with pytest.raises(EluteError, match=expected_message):
        validate_output_paths(outputs, inputs=[["data.csv"], None])


def test_validate_output_paths_accepts_old_output_and_file_in_figures_directory():
    outputs = {"out": "old.csv", "report": "figures/report.html", "figures": "figures", "scores": None}
    validate_output_paths(outputs, inputs=["data.csv"])
