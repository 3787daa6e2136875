"""Shapley values, compared with the shap package."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from elute.explanation.feature_groups import FeatureGroups
from elute.explanation.shapley import compute_shapley_values
from elute.preprocessing.features import Features


def make_features(numeric):
    return Features(
        numeric=numeric, categorical=np.zeros((len(numeric), 0), str), is_condition=np.zeros(numeric.shape[1], bool)
    )


@pytest.mark.slow
@pytest.mark.parametrize(("feature_count", "tolerance"), [(5, 1e-5), (10, 0.03)], ids=["exact", "sampled"])
def test_shapley_values_match_shap_package(feature_count, tolerance):
    import shap

    X = np.random.default_rng(0).normal(size=(200, feature_count)).round(1)
    y = X[:, 0] * X[:, 1] * (X[:, 2] > 0) + X[:, 3]
    forest = RandomForestRegressor(20, max_depth=6, random_state=0).fit(X, y)
    # The offset keeps the rows off the split thresholds, where the two packages round differently.
    rows = X[:8] + 0.013
    background = X[100:130] + 0.013
    groups = FeatureGroups(
        names=tuple(map(str, range(feature_count))),
        numeric_groups=np.arange(feature_count),
        categorical_groups=np.zeros(0, int),
        spectral_groups=np.zeros(0, int),
    )
    actual = compute_shapley_values(
        lambda features: forest.predict(features.numeric),
        groups,
        make_features(rows),
        make_features(background),
        seed=0,
        permutation_count=2,
    )
    expected = shap.TreeExplainer(forest, background, feature_perturbation="interventional").shap_values(rows)
    np.testing.assert_allclose(actual.values, expected, atol=tolerance)
    np.testing.assert_allclose(actual.base_value + actual.values.sum(axis=1), forest.predict(rows))
