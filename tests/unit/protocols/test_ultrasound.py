"""The ultrasound protocol, on simulated runs."""

import pytest

import elute
from elute.datasets.ultrasound import UltrasoundSimulator
from elute.protocols.ultrasound.estimators import HYPERPARAMETER_GRIDS
from tests.support.pulsed_runs import simulate_nine_runs


def test_protocol_rejects_split_without_held_out_runs():
    table = simulate_nine_runs().query("Run < 'R3'")
    with pytest.raises(elute.EluteError, match="too few runs or powers"):
        elute.protocol("ultrasound", table, split="runs", pulse="20/20", pulse_start=60)


@pytest.mark.slow
def test_pulsed_model_beats_forest_at_held_out_powers(tmp_path, monkeypatch):
    # One value for each hyperparameter keeps the grid searches fast.
    for model_name, grid in HYPERPARAMETER_GRIDS.items():
        monkeypatch.setitem(HYPERPARAMETER_GRIDS, model_name, {name: values[:1] for name, values in grid.items()})
    report_path = tmp_path / "study.html"

    study = elute.protocol(
        "ultrasound", UltrasoundSimulator().simulate_table().iloc[::4], pulse="20/20", report=report_path
    )

    scores = study.scores.set_index(["split", "model"])
    assert scores["rmse"]["powers", "pulsed"] < 0.7 * scores["rmse"]["powers", "RF"]
    assert (scores["r2_pearson"] >= scores["r2"] - 1e-9).all()
    assert set(study.curves.query("split == 'untested'")["power"]) == {7.5, 8}
    assert "At untested powers (simulated data)" in report_path.read_text(encoding="utf-8")
