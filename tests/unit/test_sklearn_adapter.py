"""`EluteRegressor` as a scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import elute
from elute import EluteRegressor
from elute.models.ensemble.members import BaseModels
from tests.support.tables import simulate_tablets

TIME = "Time (h)"
RELEASE = "Release (%)"
FAST_MODEL = "pls"


def simulate_linear_data(row_count=60):
    """Return five features, and a target between 0 and 100 that is linear in the first two."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (row_count, 5))
    return X, 20 + 40 * X[:, 0] + 20 * X[:, 1] + rng.normal(0, 1, row_count)


def simulate_curves():
    """Return the features with the time, the release, and the formulation of each row."""
    table = simulate_tablets()
    return table.drop(columns=["Formulation", RELEASE]), table[RELEASE], table["Formulation"]


@pytest.mark.slow
@parametrize_with_checks([EluteRegressor(FAST_MODEL)])
def test_regressor_passes_sklearn_check(estimator, check):
    check(estimator)


def test_clone_keeps_parameters():
    expected = {"model": ["knn", "pls"], "time": TIME, "upper_bound": 100, "level": 0.8, "seed": 3}
    assert clone(EluteRegressor(**expected)).get_params() == expected


@pytest.mark.parametrize("attribute", ["model_", "training_"])
def test_fitted_attribute_requires_fit(attribute):
    with pytest.raises(NotFittedError):
        getattr(EluteRegressor(), attribute)


@pytest.mark.parametrize(
    "column_names", [["x1", "x2", "x3", "x4", "x5"], ["ID", "Study", "Time (h)", "Release (%)", "y"], list("12345")]
)
def test_every_column_is_feature_whatever_its_header(column_names):
    X, y = simulate_linear_data()
    regressor = EluteRegressor(FAST_MODEL).fit(pd.DataFrame(X, columns=column_names), y)

    actual = regressor.predict(pd.DataFrame(X, columns=column_names))

    np.testing.assert_allclose(actual, EluteRegressor(FAST_MODEL).fit(X, y).predict(X))
    assert regressor.feature_names_in_.tolist() == column_names
    assert regressor.model_.roles.features == tuple(column_names)


def test_target_is_bounded_only_by_upper_bound():
    X, y = simulate_linear_data()
    target = pd.Series(y, name="EE (%)")
    extreme_rows = np.array([[1, 1, 0.5, 0.5, 0.5], [0, 0, 0.5, 0.5, 0.5]])
    unbounded = EluteRegressor(FAST_MODEL).fit(X, target - 30)
    bounded = EluteRegressor(FAST_MODEL, upper_bound=y.max()).fit(X, target)

    assert unbounded.model_.roles.targets[0].upper_bound is None
    assert unbounded.predict(extreme_rows).min() < 0
    assert bounded.predict_interval(extreme_rows).max() <= y.max()


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_regressor_accepts_text_and_missing_values(dtype):
    X, y = simulate_linear_data()
    table = pd.DataFrame({"Dose": X[:, 0], "Polymer": np.where(X[:, 1] > 0.5, "PLGA", "PLA"), "Coated": X[:, 2] > 0.5})
    table = table.astype({"Polymer": dtype, "Dose": "Float64"}).set_axis(np.arange(len(X))[::-1] * 2)
    table.iloc[0, 0] = None
    table.iloc[1, 1] = None

    regressor = EluteRegressor(FAST_MODEL).fit(table, y)

    assert regressor.score(table, y) > 0.85
    assert np.isfinite(regressor.predict(table.iloc[[0]])).all()
    assert np.isfinite(regressor.predict(table.iloc[[1]])).all()
    assert np.isfinite(regressor.predict(table.assign(Polymer="PCL"))).all()


def test_curve_predictions_follow_row_order():
    X, y, _ = simulate_curves()
    regressor = EluteRegressor(FAST_MODEL, time=TIME).fit(X, y)
    rows = np.random.default_rng(0).integers(len(X), size=50)

    np.testing.assert_allclose(regressor.predict(X.iloc[rows]), regressor.predict(X)[rows])
    np.testing.assert_allclose(regressor.predict_interval(X.iloc[rows]), regressor.predict_interval(X)[rows])


def test_time_column_of_array_is_given_by_position():
    X, y, _ = simulate_curves()
    expected = EluteRegressor(FAST_MODEL, time=TIME).fit(X, y).predict(X)
    regressor = EluteRegressor(FAST_MODEL, time=X.columns.get_loc(TIME)).fit(X.to_numpy(), y.to_numpy())
    np.testing.assert_allclose(regressor.predict(X.to_numpy()), expected)


def test_interval_has_requested_coverage():
    X, y = simulate_linear_data(700)
    regressor = EluteRegressor(FAST_MODEL).fit(X[:200], y[:200])
    for level in (0.5, 0.9):
        lower, upper = regressor.predict_interval(X[200:], level).T
        assert np.mean((lower <= y[200:]) & (y[200:] <= upper)) == pytest.approx(level, abs=0.08)


def test_groups_are_held_out_whole():
    X, y = simulate_linear_data()
    groups = np.repeat(list("abcdef"), 10)
    held_out = EluteRegressor(FAST_MODEL).fit(X, y, groups).training_.targets["y"].held_out
    assert held_out.groupby(groups[held_out["curve"]])["fold"].nunique().tolist() == [1] * 6


def test_fit_skips_fits_that_serve_only_scores(monkeypatch):
    calls = []
    fit_base_models = BaseModels.fit

    def record_fit(*arguments):
        calls.append(arguments)
        return fit_base_models(*arguments)

    monkeypatch.setattr(BaseModels, "fit", record_fit)
    X, y = simulate_linear_data()
    EluteRegressor(FAST_MODEL).fit(X, y).predict(X)
    assert len(calls) == 6


def test_refit_replaces_training():
    X, y = simulate_linear_data()
    regressor = EluteRegressor(FAST_MODEL)
    assert len(regressor.fit(X, y).training_.dataset) == 60
    assert len(regressor.fit(X[:50], y[:50]).training_.dataset) == 50


@pytest.mark.slow
def test_saved_model_predicts_as_regressor(tmp_path):
    X, y, _ = simulate_curves()
    regressor = EluteRegressor(time=TIME, upper_bound=100).fit(X, y)
    elute.save(regressor.model_, tmp_path / "model.elute")

    actual = elute.predict(tmp_path / "model.elute", X).table

    np.testing.assert_allclose(actual[f"{RELEASE}_pred"], regressor.predict(X))
    np.testing.assert_allclose(actual[[f"{RELEASE}_lower", f"{RELEASE}_upper"]], regressor.predict_interval(X))


@pytest.mark.slow
def test_cross_val_score_holds_out_curves():
    X, y, groups = simulate_curves()
    regressor = EluteRegressor(time=TIME, upper_bound=100)
    scores = cross_val_score(regressor, X, y, groups=groups, cv=GroupKFold(3), params={"groups": groups})
    assert scores.min() > 0.8


@pytest.mark.slow
def test_grid_search_tunes_regressor_in_pipeline():
    X, y = simulate_linear_data()
    pipeline = make_pipeline(StandardScaler(), EluteRegressor(Ridge()))
    search = GridSearchCV(pipeline, {"eluteregressor__model__alpha": [1e4, 0.01]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {"eluteregressor__model__alpha": 0.01}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("parameters", "message_pattern"),
    [
        ({"time": "Hours"}, "`time` must be the name or position of a column"),
        ({"time": 9}, "`time` must be the name or position of a column"),
        ({"upper_bound": 0}, "`upper_bound` must be above zero"),
        ({"level": 90}, "`level`"),
        ({"model": "forrest"}, "Did you mean 'forest'"),
    ],
)
def test_fit_rejects_invalid_parameter(parameters, message_pattern):
    with pytest.raises(elute.EluteError, match=message_pattern):
        EluteRegressor(**parameters).fit(*simulate_linear_data())


@pytest.mark.parametrize(
    ("columns", "message_pattern"),
    [
        ({TIME: -1.0}, "cannot be negative or missing"),
        ({TIME: "late"}, "must hold numbers"),
        ({"Dose": np.inf}, "'Dose' of X holds infinity"),
        ({"Date": pd.Timestamp("2024-01-01")}, "'Date' of X holds datetime"),
    ],
)
def test_fit_rejects_invalid_column(columns, message_pattern):
    X, y, _ = simulate_curves()
    with pytest.raises(elute.EluteError, match=message_pattern):
        EluteRegressor(time=TIME).fit(X.assign(**columns), y)


def test_fit_rejects_decreasing_curves():
    X, y, _ = simulate_curves()
    with pytest.raises(elute.EluteError, match="y decreases"):
        EluteRegressor(time=TIME).fit(X, 100 - y)


def test_fit_rejects_two_groups():
    X, y = simulate_linear_data()
    with pytest.raises(elute.EluteError, match="at least 3 groups; got 2"):
        EluteRegressor().fit(X, y, groups=np.arange(len(X)) % 2)
