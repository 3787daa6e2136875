"""Each regressor predicts what a reference implementation does, with and without weights."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import AdaBoostRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR
from xgboost import XGBRegressor

from elute.estimators.registry import ESTIMATORS
from elute.estimators.regressors.adaboost import AdaBoostR2Regressor
from elute.estimators.regressors.gp import GPRegressor
from elute.estimators.regressors.knn import NearestNeighborsRegressor
from elute.estimators.regressors.pls import PLSRegressor
from elute.estimators.regressors.quadratic import QuadraticRegressor
from elute.estimators.regressors.xgboost import XGBoostRegressor
from tests.support.regression_rows import REPEAT_COUNTS, UNEQUAL_WEIGHTS, X_QUERY, X_QUERY_WITHOUT_TIES, X, Y

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("weights", [None, UNEQUAL_WEIGHTS], ids=["equal", "unequal"])
@pytest.mark.parametrize(("name", "library_class"), [("svr", SVR), ("mlp", MLPRegressor)])
def test_exported_predictor_matches_library_estimator(name, library_class, weights, monkeypatch):
    library_estimators = []
    original_fit = library_class.fit

    def record_and_fit(self, *args, **kwargs):
        library_estimators.append(self)
        return original_fit(self, *args, **kwargs)

    monkeypatch.setattr(library_class, "fit", record_and_fit)
    predictor = ESTIMATORS[name].build_estimator({}, seed=0).fit(X, Y, weights).export_predictor()
    np.testing.assert_allclose(predictor.predict(X_QUERY), library_estimators[-1].predict(X_QUERY), atol=1e-5)


@pytest.mark.parametrize("column_repeat_count", [1, 3])
def test_gaussian_process_matches_sklearn(column_repeat_count):
    features = np.tile(X, column_repeat_count)
    query = np.tile(X_QUERY, column_repeat_count)
    length_scale_count = features.shape[1] if column_repeat_count == 1 else 1
    rbf = RBF(np.full(length_scale_count, 1.5 * np.sqrt(features.shape[1])), (0.7, 100))
    kernel = ConstantKernel(1.0, (0.01, 30)) * rbf + WhiteKernel(0.2, (1e-3, 2))
    expected_mean, expected_std = GaussianProcessRegressor(kernel).fit(features, Y).predict(query, return_std=True)
    actual_mean, actual_std = GPRegressor().fit(features, Y).predict(query, return_std=True)
    np.testing.assert_allclose(actual_mean, expected_mean, atol=1e-4)
    np.testing.assert_allclose(actual_std, expected_std, atol=1e-4)


def test_gaussian_process_ignores_sample_weights():
    expected = GPRegressor().fit(X, Y).predict(X_QUERY)
    actual = GPRegressor().fit(X, Y, UNEQUAL_WEIGHTS).predict(X_QUERY)
    np.testing.assert_array_equal(actual, expected)


def test_knn_matches_sklearn():
    expected = KNeighborsRegressor(5).fit(X, Y).predict(X_QUERY_WITHOUT_TIES)
    actual = NearestNeighborsRegressor().fit(X, Y).predict(X_QUERY_WITHOUT_TIES)
    np.testing.assert_allclose(actual, expected)


def test_knn_returns_weighted_mean_of_neighbors():
    indices = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(X_QUERY_WITHOUT_TIES, return_distance=False)
    expected = np.average(Y[indices], axis=1, weights=UNEQUAL_WEIGHTS[indices])
    actual = NearestNeighborsRegressor().fit(X, Y, UNEQUAL_WEIGHTS).predict(X_QUERY_WITHOUT_TIES)
    np.testing.assert_allclose(actual, expected)


def test_quadratic_recovers_quadratic_surface():
    def evaluate_surface(features):
        return 2 + features[:, 0] - 3 * features[:, 1] * features[:, 2] + 0.5 * features[:, 3] ** 2

    actual = QuadraticRegressor().fit(X, evaluate_surface(X)).predict(X_QUERY)
    np.testing.assert_allclose(actual, evaluate_surface(X_QUERY), atol=1e-3)


def test_quadratic_matches_weighted_ridge():
    expand_terms = PolynomialFeatures(2, include_bias=False).fit_transform
    reference = Ridge(alpha=0.5).fit(expand_terms(X), Y, sample_weight=UNEQUAL_WEIGHTS)
    actual = QuadraticRegressor(alpha=0.5).fit(X, Y, UNEQUAL_WEIGHTS).predict(X_QUERY)
    np.testing.assert_allclose(actual, reference.predict(expand_terms(X_QUERY)), atol=1e-8)


@pytest.mark.parametrize("weights", [None, UNEQUAL_WEIGHTS], ids=["equal", "unequal"])
def test_xgboost_matches_xgb_regressor(weights):
    hyperparameters = ESTIMATORS["xgboost"].untuned_hyperparameters
    reference = XGBRegressor(**hyperparameters, random_state=3, seed_per_iteration=True)
    expected = reference.fit(X, Y, sample_weight=weights).predict(X_QUERY)
    actual = XGBoostRegressor(**hyperparameters, random_state=3).fit(X, Y, weights).predict(X_QUERY)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("learning_rate", [0.05, 1.0])
def test_adaboost_matches_sklearn(learning_rate):
    hyperparameters = {"n_estimators": 40, "learning_rate": learning_rate, "random_state": 3}
    # One feature only, because the implementations break ties between features differently.
    expected = AdaBoostRegressor(**hyperparameters).fit(X[:, :1], Y).predict(X_QUERY[:, :1])
    actual = AdaBoostR2Regressor(**hyperparameters, max_depth=3).fit(X[:, :1], Y).predict(X_QUERY[:, :1])
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("component_count", [1, 2, 3, 9])
def test_pls_matches_sklearn(component_count):
    expected = PLSRegression(min(component_count, 4), scale=False).fit(X, Y).predict(X_QUERY)
    actual = PLSRegressor(n_components=component_count).fit(X, Y).predict(X_QUERY)
    np.testing.assert_allclose(actual, expected, atol=1e-8)


def test_pls_treats_weights_as_repeated_rows():
    reference = PLSRegression(2, scale=False).fit(X.repeat(REPEAT_COUNTS, axis=0), Y.repeat(REPEAT_COUNTS))
    actual = PLSRegressor(n_components=2).fit(X, Y, UNEQUAL_WEIGHTS).predict(X_QUERY)
    np.testing.assert_allclose(actual, reference.predict(X_QUERY), atol=1e-8)
