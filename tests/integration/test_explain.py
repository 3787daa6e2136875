"""`explain` on simulated tables with known causes."""

import json

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.coatings import simulate_coatings
from tests.support.cli import run_cli

pytestmark = pytest.mark.slow


def test_shapley_values_add_up_to_prediction(trained, depots):
    formulations = depots[1].drop_duplicates("Formulation").drop(columns="Time (days)").head(4)
    explanation = elute.explain(trained, formulations, at=14)
    prediction = elute.predict(trained, formulations, times=[14])
    for name, attribution in explanation.targets.items():
        np.testing.assert_allclose(attribution.predictions, prediction[f"{name}_pred"], rtol=1e-5)
        assert set(attribution.shapley) == set(trained.model.roles.source_columns)


def test_explain_ranks_cause_first_and_flags_noise_target(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 9, (45, 3)).round(1), columns=["Lipid <b>", "PVA", "Speed"])
    table = table.assign(EE=30 + 6 * table["Lipid <b>"] + rng.normal(0, 2, 45), PDI=rng.uniform(0.1, 0.3, 45))
    elute.train(table, target=["EE", "PDI"], model="svr", out="model.elute")
    assert run_cli("explain", "model.elute", "--json", "--report", "why.html", "--out", "why.csv", "--row", "3") == 0
    first_column = json.loads(capsys.readouterr().out)["targets"]["EE"]["ranking"][0]
    assert first_column["column"] == "Lipid <b>"
    assert first_column["worst_rank"] == 1
    page = (tmp_path / "why.html").read_text(encoding="utf-8")
    assert "No column has a clear effect on PDI" in page
    assert "does not clearly beat its baseline, so its ranking means little" in page
    assert "Lipid <b>" not in page
    assert len(pd.read_csv("why.csv")) == 90


def test_explain_ranks_informative_spectral_region_first():
    spectra = simulate_coatings(30, point_count=120)[1].set_index("Raman shift (cm-1)").T
    fractions = np.random.default_rng(0).uniform(0, 1, 30)
    band_position = 990
    spectra += 3_000 * fractions[:, None] * np.exp(-(((spectra.columns.to_numpy() - band_position) / 15) ** 2))
    training = elute.train(spectra.assign(EE=40 + 50 * fractions).reset_index(drop=True), model="pls")
    first_region = elute.explain(training).targets["EE"].ranking["column"][0]
    start, end = map(float, first_region.split()[1].split("–"))
    assert start < band_position < end
