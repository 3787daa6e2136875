"""The coating protocol, from the command line to its outputs."""

import json

import numpy as np
import pandas as pd
import pytest

from elute import cli
from elute.datasets.coatings import simulate_coatings
from elute.metrics.ranking import compute_topsis_scores

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")]

# Whether a higher value of each metric is better.
IS_BENEFIT_BY_METRIC = {"rmse": False, "r2": True, "u95": False, "wape": False, "gr125": True}
EXPECTED_MODELS = {"XGB", "ADA", "XGPO", "XGBW", "ADPO", "ADBW", "XAPO-D", "XAPO-W", "baseline", "default"}


def test_coating_protocol_writes_consistent_scores_predictions_and_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    release, spectra = simulate_coatings(4, point_count=60)
    release[release["Medium"] != "dog"].to_csv("release.csv", index=False)
    spectra.to_csv("spectra.csv", index=False)
    command = "protocol coating release.csv --spectra spectra.csv --iterations 1 --population 7 --split groups"

    assert cli.run([*command.split(), "--json", "--out", "all.xlsx", "--report", "study.html"]) == 0

    scores = pd.DataFrame(json.loads(capsys.readouterr().out)["scores"]).set_index("model")
    assert set(scores.index) >= EXPECTED_MODELS
    is_benefit = np.array(list(IS_BENEFIT_BY_METRIC.values()))
    expected_topsis = compute_topsis_scores(scores[list(IS_BENEFIT_BY_METRIC)].to_numpy(), is_benefit)
    np.testing.assert_allclose(scores["topsis"], expected_topsis)
    predictions = pd.read_excel("all.xlsx", "Predictions", engine="calamine").query("model == 'XAPO-D'")
    assert sorted(predictions["reading"]) == list(range(36))
    expected_rmse = np.sqrt(np.mean((predictions["predicted"] - predictions["measured"]) ** 2))
    assert scores["rmse"]["XAPO-D"] == pytest.approx(expected_rmse)
    report = (tmp_path / "study.html").read_text(encoding="utf-8")
    for title in ("Taylor diagram", "RMSE in each fold", "Histograms"):
        assert f"{title} (simulated data)" in report
