"""Encoding of features with known values."""

import numpy as np

from elute.preprocessing.encoder import BINARY_COLUMN_RANGE, CLIP_MARGIN, Encoder
from elute.preprocessing.features import Features


def build_features(values, categories):
    """Return one numeric and one categorical feature."""
    return Features(
        numeric=np.array(values, float)[:, None],
        categorical=np.array(categories)[:, None],
        is_condition=np.zeros(2, bool),
    )


def test_numeric_feature_is_standardized_and_clipped():
    encoder = Encoder.fit(build_features([1, 2, 3], ["a"] * 3), use_asinh=False)
    actual = encoder.transform(build_features([1, 2, 1e9], ["a"] * 3))
    np.testing.assert_allclose(actual, [[-np.sqrt(1.5)], [0], [np.sqrt(1.5) + CLIP_MARGIN]])


def test_indicators_have_fixed_range():
    features = build_features([1] * 5, list("aaaab"))
    np.testing.assert_allclose(np.ptp(Encoder.fit(features).transform(features), axis=0), [BINARY_COLUMN_RANGE] * 2)


def test_constant_features_give_one_zero_column():
    features = build_features([1, 1], ["a", "a"])
    assert Encoder.fit(features).transform(features).tolist() == [[0], [0]]


def test_unseen_fraction_ignores_missing_category():
    encoder = Encoder.fit(build_features([1, 2, 3], list("aab")))
    assert encoder.compute_unseen_fraction(build_features([1, 1, 1], ["a", "", "c"])).tolist() == [0, 0, 0.5]
