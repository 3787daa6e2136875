"""The command `forecast`, from tables to results and files."""

import json

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.early_release import simulate_early_release
from tests.support.cli import run_cli

TIME = "Time (days)"
RELEASE = "Release (%)"
OUTPUT_COLUMNS = [f"{RELEASE}{suffix}" for suffix in ("_pred", "_lower", "_upper")]
CURVE = pd.DataFrame({TIME: [1, 2, 4, 7], RELEASE: [14.0, 22.0, 35.0, 48.0]})


def get_width(result):
    return (result[f"{RELEASE}_upper"] - result[f"{RELEASE}_lower"]).iloc[0]


def test_command_writes_table_report_and_json(tmp_path, capsys):
    input_path, out_path, report_path = (tmp_path / name for name in ("early.csv", "out.csv", "report.html"))
    simulate_early_release().to_csv(input_path, index=False)
    assert (
        run_cli("forecast", input_path, "--times", "28,14", "--out", out_path, "--report", report_path, "--json") == 0
    )
    table = pd.read_csv(out_path)
    assert list(table) == ["Formulation", TIME, *OUTPUT_COLUMNS, "simulated"]
    assert list(table[TIME]) == [14, 28] * 3
    fast, _, flat = json.loads(capsys.readouterr().out)["curves"]
    assert (fast["t50_lower"], fast["t50_upper"], fast["t50_probability"]) == (3, 5, 1)
    assert flat["t80_upper"] is None
    assert 7 < fast["next_sample"] < flat["next_sample"]
    page = report_path.read_text(encoding="utf-8")
    assert "Forecast (simulated data)" in page
    assert "may never reach 80%" in page


@pytest.mark.parametrize(("kind", "header"), [(None, "Time"), ("depot", "Time (h)")])
def test_result_is_independent_of_time_unit(kind, header):
    expected = elute.forecast(CURVE, kind=kind)
    actual = elute.forecast(pd.DataFrame({header: 24 * CURVE[TIME], RELEASE: CURVE[RELEASE]}), kind=kind)
    np.testing.assert_allclose(actual.table[OUTPUT_COLUMNS], expected.table[OUTPUT_COLUMNS], atol=0.01)
    time_columns = ["t50", "t80", "next_sample"]
    np.testing.assert_allclose(actual.curves[time_columns], 24 * expected.curves[time_columns], rtol=1e-3)


def test_kind_contributes_its_typical_duration():
    """The same burst is the start of a long test after minutes, but not after months."""
    minutes, months = (
        elute.forecast(pd.DataFrame({header: [1, 2], RELEASE: [8, 9]}), kind="depot", times=[10])
        for header in ("Time (min)", "Time (months)")
    )
    assert minutes[f"{RELEASE}_pred"][0] + 10 < months[f"{RELEASE}_pred"][0]


def test_amounts_are_forecast_in_their_unit():
    amounts = pd.DataFrame({TIME: CURVE[TIME], "Released (mg)": CURVE[RELEASE] / 4})
    actual = elute.forecast(amounts, dose=25)["Released (mg)_pred"]
    np.testing.assert_allclose(4 * actual, elute.forecast(CURVE)[f"{RELEASE}_pred"], atol=0.01)


def test_scattered_replicates_widen_the_interval():
    def forecast_replicates(spread):
        units = [
            CURVE.assign(Replicate=index + 2, **{RELEASE: CURVE[RELEASE] + spread * index}) for index in (-1, 0, 1)
        ]
        return elute.forecast(pd.concat(units), times=[8])

    assert get_width(forecast_replicates(8)) > 1.5 * get_width(forecast_replicates(0.2))


def test_forecast_is_independent_of_other_curves_and_times():
    expected = elute.forecast(CURVE, times=[14]).table[OUTPUT_COLUMNS]
    table = pd.concat([CURVE.assign(Batch=7, **{RELEASE: CURVE[RELEASE] / 2}), CURVE.assign(Batch=12)])
    actual = elute.forecast(table, times=[0, 14, 500]).table.set_index(["Batch", TIME])
    np.testing.assert_array_equal(actual.loc[[(12, 14)]], expected)
    assert (actual.loc[(12, 0)] == 0).all()


def test_blank_rows_are_the_default_times():
    table = pd.concat([CURVE, pd.DataFrame({TIME: [3, 10, 30], RELEASE: np.nan})]).sort_values(TIME)
    assert list(elute.forecast(table)[TIME]) == [10, 30]


def test_curves_without_enough_readings_are_named():
    table = pd.DataFrame({"Formulation": ["A", "B", "B"], TIME: [0, 0, 1], RELEASE: [0, 0, 12]})
    result = elute.forecast(table)
    assert list(result.curves["id"]) == ["B"]
    assert {"No reading after time zero, so no forecast: 'A'."} < set(result.notes)
    assert any("mostly reflects the prior: 'B'" in note for note in result.notes)


def test_summary_of_one_curve_says_what_to_do():
    summary = repr(elute.forecast(CURVE.assign(**{RELEASE: [20, 24, 25, 25]})))
    assert "Sample next at" in summary
    assert "may never be reached" in summary
    assert "no further sample" in repr(elute.forecast(CURVE.assign(**{RELEASE: [90, 98, 99, 99]})))


@pytest.mark.parametrize(
    "options", [{"times": [-1]}, {"times": [np.inf]}, {"times": "soon"}, {"kind": "gel"}, {"level": 90}, {"seed": -1}]
)
def test_invalid_option_is_named(options):
    with pytest.raises(elute.InvalidParameterError, match=next(iter(options))):
        elute.forecast(CURVE, **options)
