"""Training with the user's scikit-learn regressors."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import elute
from elute.estimators.external import build_external_spec
from elute.estimators.training_rows import TrainingRows
from tests.support.regression_rows import UNEQUAL_WEIGHTS, X_QUERY, X, Y
from tests.support.tables import simulate_tablets

ROWS = TrainingRows(features=X, targets=Y, weights=UNEQUAL_WEIGHTS, group_index=np.arange(len(Y)))
RELEASE = "Release (%)"


def fit_external_predictor(regressor, seed=0):
    """Fit `regressor` to `ROWS` as training does."""
    return build_external_spec(regressor, "external").fit_predictor(ROWS, {}, seed)


@pytest.fixture(scope="module")
def training():
    return elute.train(simulate_tablets(9), model=[make_pipeline(StandardScaler(), Ridge()), Ridge(), Ridge(9), "knn"])


@pytest.mark.parametrize(
    ("regressor", "fit_parameters"),
    [
        (Ridge(), {"sample_weight": UNEQUAL_WEIGHTS}),
        (make_pipeline(StandardScaler(), Ridge()), {"ridge__sample_weight": UNEQUAL_WEIGHTS}),
        (KNeighborsRegressor(), {}),
    ],
)
def test_regressor_receives_weights_if_accepted(regressor, fit_parameters):
    expected = clone(regressor).fit(X, Y, **fit_parameters).predict(X_QUERY)
    np.testing.assert_allclose(fit_external_predictor(regressor).predict(X_QUERY), expected)


@pytest.mark.parametrize(("random_state", "expected"), [(None, 7), (3, 3)])
def test_only_unset_random_state_is_seeded_in_clone(random_state, expected):
    pipeline = make_pipeline(RandomForestRegressor(2, random_state=random_state))
    assert fit_external_predictor(pipeline, seed=7).regressor[0].random_state == expected
    assert pipeline[0].random_state == random_state
    assert not hasattr(pipeline[0], "estimators_")


def test_failed_fit_names_regressor():
    with pytest.raises(elute.EluteError, match="Ridge, given as `model`, could not be fitted"):
        fit_external_predictor(Ridge(alpha=-1))


@pytest.mark.slow
def test_members_are_named_after_classes(training):
    assert list(training.targets[RELEASE].member_mae) == ["Pipeline", "Ridge", "Ridge-2", "knn"]


@pytest.mark.slow
def test_in_memory_model_supports_every_command(training):
    formulations = simulate_tablets(9).drop(columns=["Time (h)", RELEASE]).drop_duplicates().head(2)
    assert elute.predict(training, formulations, times=[4])[f"{RELEASE}_pred"].between(0, 100).all()
    assert training.model.sample(formulations, 5, times=[4])[RELEASE].shape == (5, 2)
    assert len(elute.explain(training, formulations, at=4).targets[RELEASE].predictions) == 2
    assert len(elute.design(training, goal="Release@4>=30", n=1).table) == 1
    assert len(elute.suggest(training, goal="maximise Release@4", n=2).table) == 2


@pytest.mark.slow
def test_save_refuses_external_regressor(training, tmp_path):
    with pytest.raises(elute.EluteError, match="cannot be saved"):
        elute.save(training, tmp_path / "model.elute")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": Ridge(), "out": "model.elute"}, "'Ridge' cannot be saved"),
        ({"model": ["svr", Ridge()], "tune": "grid"}, "none for 'Ridge'"),
        ({"model": Ridge}, "Pass an instance"),
        ({"model": LogisticRegression()}, "`model` must be"),
        ({"model": StandardScaler()}, "`model` must be"),
        ({"model": None}, "`model` must be"),
        ({"model": []}, "`model` must be"),
        ({"model": ["svr", 3]}, "got 3"),
    ],
)
def test_train_refuses_invalid_model_before_reading(options, message):
    with pytest.raises(elute.EluteError, match=message):
        elute.train("missing.csv", **options)
