"""Normalization of fluorescence traces, and the layouts in which they are read."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.assay.trace_result import FRACTION_RELEASED_COLUMN
from elute.datasets.ultrasound import POWER_COLUMN, TIME_COLUMN, UltrasoundSimulator
from tests.support.pulsed_runs import RUN_COLUMNS, simulate_raw_fluorescence

RAW_TABLE = simulate_raw_fluorescence()


@pytest.fixture(scope="module")
def reference_trace():
    return elute.trace(RAW_TABLE)


def test_trace_detects_baseline_plateau_and_lysis(reference_trace):
    np.testing.assert_allclose(reference_trace.runs[["baseline", "plateau"]], [[100, 500]] * 3, atol=1)
    np.testing.assert_allclose(reference_trace.runs["lysis"], 169, atol=1.5)


def test_trace_scales_signal_from_baseline_to_plateau(reference_trace):
    actual = reference_trace.table.loc[reference_trace["Run"] == "Run 2", FRACTION_RELEASED_COLUMN]
    expected = (RAW_TABLE["Run 2"][: len(actual)] - 100) / 400
    np.testing.assert_allclose(actual, expected, atol=0.003)


def test_release_per_pulse_sums_to_final_release(reference_trace):
    expected = reference_trace.runs["final_release"].mean()
    assert reference_trace.per_pulse["released"].sum() == pytest.approx(expected, abs=0.01)


def test_trace_reads_long_layout(reference_trace, tmp_path):
    path = tmp_path / "long.csv"
    table = RAW_TABLE.melt([TIME_COLUMN, POWER_COLUMN, "Simulated"], var_name="Run", value_name="Intensity")
    table.sort_values(TIME_COLUMN, kind="stable").to_csv(path, index=False, sep=";", decimal=",")
    np.testing.assert_allclose(elute.trace(path)[FRACTION_RELEASED_COLUMN], reference_trace[FRACTION_RELEASED_COLUMN])


def test_trace_reads_paired_time_and_intensity_columns(reference_trace, tmp_path):
    path = tmp_path / "pairs.csv"
    column_pairs = pd.concat([RAW_TABLE[[TIME_COLUMN, run_column]] for run_column in RUN_COLUMNS], axis=1)
    header_lines = "A,,B,,C,\n" + ",".join(["Time (s),Intensity (a.u.)"] * 3) + "\n"
    path.write_text(header_lines + column_pairs.to_csv(index=False, header=False))
    np.testing.assert_allclose(elute.trace(path)[FRACTION_RELEASED_COLUMN], reference_trace[FRACTION_RELEASED_COLUMN])


def test_trace_uses_overrides_instead_of_detection():
    result = elute.trace(RAW_TABLE, baseline=90, plateau="220:230", triton_time=160, pulse="19/21", pulse_start=40)
    assert result.runs[["baseline", "lysis", "n_pulses", "first_pulse"]].iloc[0].tolist() == [90, 160, 3, 40]
    assert result.pulses[["start", "end"]].iloc[1].tolist() == [80, 99]
    assert result.runs["plateau"][0] == pytest.approx(500, abs=1)


def test_trace_detects_same_pulses_with_irregular_sampling(reference_trace):
    keep_probabilities = 0.9 - RAW_TABLE[TIME_COLUMN] / 400
    result = elute.trace(RAW_TABLE[np.random.default_rng(0).random(len(RAW_TABLE)) < keep_probabilities])
    np.testing.assert_allclose(result.pulses[["start", "end"]], reference_trace.pulses[["start", "end"]], atol=2)


@pytest.mark.parametrize(
    ("table", "message_pattern"),
    [
        (RAW_TABLE[RAW_TABLE[TIME_COLUMN] < 160], "no lysis plateau.*`triton`"),
        (RAW_TABLE.assign(**(600 - RAW_TABLE[RUN_COLUMNS])), "falls, as in quenching"),
        (RAW_TABLE.assign(**RAW_TABLE[RUN_COLUMNS].clip(upper=450)), "saturated: it is clipped at 450"),
    ],
    ids=["no lysis", "quenching", "saturation"],
)
def test_trace_names_run_that_cannot_be_normalized(table, message_pattern):
    with pytest.raises(elute.EluteError, match=f"'Run 1'.*{message_pattern}"):
        elute.trace(table)


def test_trace_ignores_mean_temperature_and_pulse_columns(reference_trace):
    means = RAW_TABLE[RUN_COLUMNS].mean(axis=1).round(2)
    temperatures = 25 + RAW_TABLE[TIME_COLUMN] / 50
    table = RAW_TABLE.assign(**{"Average": means, "All": means, "Temperature (°C)": temperatures, "Pulse": 20})
    pd.testing.assert_frame_equal(elute.trace(table).runs, reference_trace.runs)


@pytest.mark.slow
@pytest.mark.real_data
def test_trace_reads_plate_with_triton_file_and_layout(shared):
    directory = shared / "traces" / "wallac"
    triton_path = directory / "130614_Bax_43C_Triton.csv"

    result = elute.trace(
        directory / "130614_Bax_43C_Timecourse.csv", triton=triton_path, layout=directory / "130614_layout.csv"
    )

    expected_plateaus = pd.read_csv(triton_path).groupby("Well")["ANTS (Counts)"].median()
    np.testing.assert_allclose(result.runs["plateau"], expected_plateaus, rtol=0.02)
    assert not result.runs["n_pulses"].any()
    assert result.means["set"].nunique() == 12


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("relative_path", "expected_run_count"),
    [("felixgx/F220CEx1_A.txt", 1), ("cuvette/0.32_mM_DOPC.csv", 6), ("cary-eclipse/calcein_before_EXCERPT.csv", 9)],
)
def test_trace_reads_instrument_export(relative_path, expected_run_count, shared):
    assert len(elute.trace(shared / "traces" / relative_path, plateau=0).runs) == expected_run_count


@pytest.mark.parametrize("is_raw", [False, True])
def test_inspect_reads_raw_and_normalized_traces(is_raw):
    inspection = elute.inspect(UltrasoundSimulator().simulate_table(raw=is_raw))
    assert len(inspection.traces) == 27
    assert inspection.traces.is_release == (not is_raw)
    assert inspection.problems == ()
