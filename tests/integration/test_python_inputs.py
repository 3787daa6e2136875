"""Inputs that are particular to Python: pandas indexes, scikit-learn regressors and unusual names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import elute

TIMES = np.array([0.5, 1, 2, 4, 8, 12])


def build_long_table(rate_by_name):
    return pd.concat(
        pd.DataFrame({"ID": name, "Time (h)": TIMES, "Release (%)": 100 * (1 - np.exp(-rate * TIMES))})
        for name, rate in rate_by_name.items()
    )


def build_wide_table():
    release = 100 * (1 - np.exp(-0.25 * TIMES))
    return pd.DataFrame({"Time (h)": TIMES, "Ref": release, "Test": release - 5})


def build_linear_table():
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (20, 2)), columns=["A", "B"])
    return table.assign(**{"EE (%)": 40 + 3 * table["A"] - table["B"]})


def test_index_of_curve_names_is_read_as_column():
    table = build_long_table({"a": 0.25, "b": 0.5})
    result = elute.fit(table.set_index("ID"), law="first-order", mean=True)
    pd.testing.assert_frame_equal(result.table, elute.fit(table, law="first-order", mean=True).table)


def test_misspelled_time_of_wide_table_is_rejected():
    with pytest.raises(elute.EluteError, match="Tme"):
        elute.compare(build_wide_table(), time="Tme")


def test_time_without_unit_keeps_unit_of_wide_table():
    table = build_wide_table()
    assert elute.compare(table, time="Time").to_dict() == elute.compare(table).to_dict()


def test_numeric_time_unit_is_rejected():
    with pytest.raises(elute.InvalidParameterError, match="time_unit"):
        elute.fit(build_wide_table(), time_unit=5)


@pytest.mark.slow
def test_linear_regression_recovers_linear_function():
    model = elute.train(build_linear_table(), model=LinearRegression()).model
    prediction = model.predict(pd.DataFrame({"A": [2.0], "B": [8.0]}))
    assert prediction.table["EE (%)_pred"].iloc[0] == pytest.approx(38, abs=0.05)


@pytest.mark.slow
def test_prediction_error_of_external_regressor_names_model():
    with pytest.raises(elute.EluteError, match="could not predict"):
        elute.train(build_linear_table(), model=KNeighborsRegressor(n_neighbors=20))


@pytest.mark.slow
def test_control_character_in_name_does_not_reach_report_figures(tmp_path):
    result = elute.fit(build_long_table({"A\x1bB": 0.25, "C": 0.5}), report=tmp_path / "report.html")
    assert len(result.table)
    assert "A B" in (tmp_path / "report.html").read_text(encoding="utf-8")
