"""Training and validation of the pulsed model."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.assay.trace_result import FRACTION_RELEASED_COLUMN
from elute.datasets.ultrasound import POWER_COLUMN, TIME_COLUMN, UltrasoundSimulator
from tests.support.pulsed_runs import RUN_COLUMNS, simulate_nine_runs, simulate_raw_fluorescence


@pytest.mark.slow
def test_train_unifies_units_and_names_formulations_by_file(tmp_path):
    wide_table = UltrasoundSimulator().simulate_table((9,)).iloc[::5]
    table = wide_table.melt(
        [TIME_COLUMN, POWER_COLUMN, "Simulated"], var_name="Run", value_name=FRACTION_RELEASED_COLUMN
    )
    table.to_csv(tmp_path / "PEG_2000.csv", index=False)
    rescaled_table = table.rename(columns={POWER_COLUMN: "Power (W/cm²)", FRACTION_RELEASED_COLUMN: "Release (%)"})
    rescaled_table["Power (W/cm²)"] = 0.009
    rescaled_table["Release (%)"] *= 100
    rescaled_table.to_csv(tmp_path / "PEG_5000.csv", index=False)

    runs = elute.train(sorted(tmp_path.glob("*.csv")), pulse="20/20").runs

    assert set(runs.power) == {9}
    assert set(runs.formulation_names) == {"PEG_2000", "PEG_5000"}
    np.testing.assert_allclose(*np.split(runs.traces.value, 2))


@pytest.mark.slow
def test_held_out_run_does_not_leak_into_its_fold():
    unused_columns = [f"Run {number}" for number in range(5, 10)]
    table = UltrasoundSimulator().simulate_table((6.2, 10), seed=3).iloc[::2].drop(columns=unused_columns)
    replacement_run = UltrasoundSimulator(on_seconds=21, off_seconds=20).simulate_table()["Run 1"]
    changed_table = table.assign(**{"Run 1": table["Run 1"].mask(table[POWER_COLUMN] == 10, replacement_run)})

    original_folds = elute.train(table).model.fold_laws
    changed_folds = elute.train(changed_table).model.fold_laws

    parameter_changes = sorted(
        np.abs(original.parameters - changed.parameters).max()
        for original, changed in zip(original_folds, changed_folds, strict=True)
    )
    assert parameter_changes[0] == 0
    assert parameter_changes[1] > 1e-4


@pytest.mark.slow
def test_held_out_run_that_stops_rising_is_predicted_with_training_schedule():
    training = elute.train(simulate_nine_runs(pulse_counts=(3, *[None] * 8)))
    held_out = training.targets["Release"].held_out.query("curve == 0")
    assert held_out["predicted"].iloc[-1] == pytest.approx(1 - np.exp(-0.006 * 120), abs=0.05)
    assert [(len(pulses), run_count) for pulses, run_count in training.runs.schedules] == [(6, 8), (3, 1)]


@pytest.mark.slow
def test_train_times_each_run_from_its_first_pulse():
    start_times = (5, 60, 300, 20, 150, 380, 10, 90, 240)
    training = elute.train(simulate_nine_runs(start_times=start_times))
    result = elute.predict(training, pd.DataFrame({POWER_COLUMN: [9]}), times=[290, 400], pulse_start=60)
    np.testing.assert_allclose(training.runs.onset, start_times, atol=2)
    assert result["in_domain"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("simulation_options", "training_options", "message_pattern"),
    [
        ({"noise_sd": 0.06}, {}, "Found no pulses in most runs"),
        ({"pulse_counts": (1,) * 9}, {}, "Found no pulses in most runs"),
        ({"time_step": 20}, {"pulse": "20/20"}, "too sparse or noisy"),
        ({}, {"pulse": "20/20", "pulse_start": 500}, "past the last reading"),
        ({}, {"pulse": "20/20", "pulse_start": 200}, "over a quarter of their rise"),
    ],
)
def test_train_rejects_runs_that_do_not_show_their_pulses(simulation_options, training_options, message_pattern):
    with pytest.raises(elute.EluteError, match=message_pattern):
        elute.train(simulate_nine_runs(**simulation_options), **training_options)


def test_train_rejects_raw_fluorescence():
    table = simulate_raw_fluorescence()
    with pytest.raises(elute.EluteError, match=r"`elute\.trace`"):
        elute.train(table.assign(**table[RUN_COLUMNS] + 500))


@pytest.fixture
def pulsed_path(tmp_path):
    path = tmp_path / "pulsed.csv"
    UltrasoundSimulator().simulate_table().to_csv(path, index=False)
    return path


def test_train_rejects_same_file_under_two_paths(pulsed_path, tmp_path):
    with pytest.raises(elute.EluteError, match="same file was given twice"):
        elute.train([pulsed_path, tmp_path / ".." / tmp_path.name / "pulsed.csv"])


def test_train_rejects_mixture_of_pulsed_and_other_files(pulsed_path, tmp_path):
    other_path = tmp_path / "other.csv"
    pd.DataFrame({"Time (s)": [0, 20, 40], "Release (%)": [0, 5, 9]}).to_csv(other_path, index=False)
    with pytest.raises(elute.EluteError, match=r"holds pulsed release, and other\.csv does not"):
        elute.train([pulsed_path, other_path])


@pytest.mark.slow
def test_pulsed_training_has_documented_attributes():
    training = elute.train(UltrasoundSimulator().simulate_table((6.2, 10)).iloc[::5], pulse="20/20")
    validation = training.targets["Release"]
    expected_columns = [
        "curve",
        "name",
        "group",
        "fold",
        "power",
        "time",
        "measured",
        "predicted",
        "lower",
        "upper",
        "baseline",
    ]

    assert isinstance(training, elute.Training)
    assert list(validation.comparisons) == ["New run", "New run, baseline", "New power", "New power, interpolation"]
    assert list(validation.held_out) == expected_columns
    assert validation.intervals.level == 0.9
    assert validation.forecasts.empty
    assert "New power" in training._repr_html_()
