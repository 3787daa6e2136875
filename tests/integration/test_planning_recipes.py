"""The terminal output and the reports of `suggest` and `design` show every setting of a recipe."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.cli import run_cli

pytestmark = pytest.mark.slow

EXCIPIENTS = [f"Polymer{letter}" for letter in "ABCDEFGHIJKL"]


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(10, 50, (24, len(EXCIPIENTS))).round(1), columns=EXCIPIENTS)
    table["EE (%)"] = 30 + table[EXCIPIENTS[0]] + rng.normal(size=len(table))
    path = tmp_path_factory.mktemp("model") / "excipients.elute"
    elute.train(table, model="knn", out=path)
    return path


@pytest.mark.parametrize(("command", "run_count"), [("suggest", 1), ("suggest", 4), ("design", 2)])
def test_terminal_shows_every_setting(command, run_count, model_path, capsys):
    arguments = ["--goal", "EE>=60", "--factor", "PolymerB=23.45", "-n", run_count]
    assert run_cli(command, model_path, *arguments) == 0
    run_tables = capsys.readouterr().out.lower().partition("ranges around")[0].partition("recommended ranges")[0]
    assert [name for name in EXCIPIENTS if name.lower() not in run_tables] == []
    assert "23.45" in run_tables


def test_report_shows_every_setting_of_single_run(model_path, tmp_path):
    elute.suggest(model_path, goal="EE>=60", n=1, report=tmp_path / "runs.html")
    page = (tmp_path / "runs.html").read_text(encoding="utf-8")
    assert [name for name in EXCIPIENTS if name not in page] == []
