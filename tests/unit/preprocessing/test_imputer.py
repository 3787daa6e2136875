"""Nearest-neighbor imputation of missing descriptors."""

import numpy as np
from sklearn.impute import KNNImputer

from elute.preprocessing.imputer import Imputer


def test_imputer_matches_scikit_learn():
    rng = np.random.default_rng(0)
    is_missing = rng.random((80, 5)) < 0.25
    features = np.where(is_missing, np.nan, rng.normal(size=(80, 5)) * [1, 5, 20, 1, 3])
    imputer = Imputer.fit(features[:60])

    actual = imputer.transform(features[60:])

    standardized = (features - imputer.means) / imputer.standard_deviations
    expected = (
        KNNImputer().fit(standardized[:60]).transform(standardized[60:]) * imputer.standard_deviations + imputer.means
    )
    np.testing.assert_allclose(actual, expected)
