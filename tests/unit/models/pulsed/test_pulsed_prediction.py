"""Predictions of the pulsed model, compared with the simulator that generated its training data."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.assay.trace_result import FRACTION_RELEASED_COLUMN
from elute.data.pulse_schedule import build_periodic_pulses
from elute.datasets.ultrasound import POWER_COLUMN, TIME_COLUMN, UltrasoundSimulator
from tests.support.pulsed_runs import simulate_raw_fluorescence, simulate_stepped_fluorescence

pytestmark = pytest.mark.slow

SIMULATOR = UltrasoundSimulator()


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("pulsed") / "model.elute"
    training = elute.train(SIMULATOR.simulate_table(seed=7), out=path, report=path.with_suffix(".html"))
    assert training.to_dict()["targets"]["Release"]["beats_baseline"]
    return path


@pytest.mark.parametrize(
    ("pulse", "simulator"),
    [(None, SIMULATOR), ("10/30", UltrasoundSimulator(on_seconds=10, off_seconds=30))],
    ids=["20/20", "10/30"],
)
def test_predict_is_accurate_at_untested_power(pulse, simulator: UltrasoundSimulator, model_path):
    result = elute.predict(model_path, pd.DataFrame({POWER_COLUMN: [8]}), times=simulator.times, pulse=pulse)
    rmse = np.sqrt(np.mean((result["Release_pred"] - simulator.estimate_mean_release(8)) ** 2))
    assert result["in_domain"].all()
    assert np.diff(result["Release_pred"]).min() >= 0
    assert rmse < 0.02


def test_predict_flags_higher_duty_cycle_as_out_of_domain(model_path):
    result = elute.predict(model_path, pd.DataFrame({POWER_COLUMN: [8]}), times=SIMULATOR.times, pulse="30/10")
    assert not result["in_domain"].any()
    assert np.diff(result["Release_pred"]).min() >= 0


def test_intervals_cover_new_runs_and_agree_with_samples(model_path):
    query = pd.DataFrame({POWER_COLUMN: [7.5]})
    new_fractions = SIMULATOR.simulate_runs(7.5, np.random.default_rng(0), 100, 1).fractions[:, 100:]

    result = elute.predict(model_path, query, times=SIMULATOR.times[100:])
    samples = elute.load(model_path).sample(query, 2_000, times=SIMULATOR.times[100::100])["Release"]

    lower_limits = result["Release_lower"].to_numpy()
    upper_limits = result["Release_upper"].to_numpy()
    coverage = np.mean((lower_limits <= new_fractions) & (new_fractions <= upper_limits))
    assert 0.7 < coverage < 0.99
    assert np.diff(samples).min() >= 0
    assert np.quantile(samples[:, -1], 0.95) == pytest.approx(upper_limits[1_200], abs=0.01)


def test_predict_does_not_continue_pulses_that_stopped_in_training():
    pulses = build_periodic_pulses(20, 20, 20, 130)
    run_tables = [simulate_stepped_fluorescence(pulses, 0.006, seed=seed).assign(Run=f"R{seed}") for seed in range(4)]
    trace = elute.trace(pd.concat(run_tables), plateau=500)
    assert set(trace.runs["n_pulses"]) == {3}

    training = elute.train(trace.table)

    query = pd.DataFrame({POWER_COLUMN: [9]})
    for pulse, total_on_seconds in ((None, 60), ("20/20x2", 40)):
        actual = elute.predict(training, query, times=[290], pulse=pulse)[f"{FRACTION_RELEASED_COLUMN}_pred"][0]
        assert actual == pytest.approx(1 - np.exp(-0.006 * total_on_seconds), abs=0.02)
    assert not elute.predict(training, query, times=[290], pulse="100/100")["in_domain"][0]


def test_predict_distinguishes_ligands_from_files_in_minutes_and_percent(tmp_path):
    """Imitate light as the source: slow pulses, no heating, and a column that records when it was on."""
    rate_by_ligand = {"albumin": 0.003, "estrone": 0.008}
    for ligand, rate in rate_by_ligand.items():
        table = UltrasoundSimulator(rate=rate, heating=0).simulate_table((6, 10)).iloc[::5]
        table = table.rename(columns={TIME_COLUMN: "Time (min)", POWER_COLUMN: "Irradiance"})
        light_states = np.where((table["Time (min)"] - 7) % 40 < 20, "on", "off")
        table = table.assign(**100 * table.filter(like="Run"), Light=light_states)
        table.to_csv(tmp_path / f"{ligand}.csv", index=False)
    training = elute.train(sorted(tmp_path.glob("*.csv")))

    query = pd.DataFrame({"File": ["albumin", "estrone", "folate"], "Irradiance": 8})
    result = elute.predict(training, query, times=[140])

    expected = [
        100 * UltrasoundSimulator(rate=rate, heating=0).estimate_mean_release(8)[-1] for rate in rate_by_ligand.values()
    ]
    np.testing.assert_allclose(result["Release_pred"][:2], expected, atol=4)
    assert result["in_domain"].tolist() == [True, True, False]
    assert elute.explain(training).targets["Release"].ranking["column"][0] == "File"


def test_model_of_one_power_flags_other_powers_as_out_of_domain():
    training = elute.train(elute.trace(simulate_raw_fluorescence()).table)
    result = elute.predict(training, pd.DataFrame({POWER_COLUMN: [9, 8]}), times=[100])
    assert any("one power" in note for note in training.notes)
    assert result["in_domain"].tolist() == [True, False]
