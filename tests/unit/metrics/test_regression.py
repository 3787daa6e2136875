"""Error metrics, against scikit-learn and published values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from elute.metrics.regression import Scores


@given(seed=st.integers(0, 2**31))
def test_scores_match_scikit_learn(seed):
    measured, predicted = np.random.default_rng(seed).random((2, 30))
    scores = Scores.from_predictions(measured, predicted)
    assert scores.mae == pytest.approx(metrics.mean_absolute_error(measured, predicted))
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(measured, predicted))
    assert scores.r2 == pytest.approx(metrics.r2_score(measured, predicted))
    expected_wape = metrics.mean_absolute_percentage_error(measured, predicted, sample_weight=measured)
    assert scores.wape == pytest.approx(expected_wape)


def test_u95_matches_coating_study():
    """In the study's XGPO row, unbiased training errors on 124 rows with RMSE 0.030 have U95 0.083."""
    scores = Scores.from_predictions(np.zeros(124), np.resize([0.03, -0.03], 124))
    assert scores.u95 == pytest.approx(0.083, abs=5e-4)


def test_ratio_metrics_handle_limits_zeros_and_negative_values():
    scores = Scores.from_predictions(np.array([10, 10, 10, 10, 0, 0, -10.0]), np.array([8, 12.5, 7.9, 12, 0, 0.1, -11]))
    assert scores.gr125 == pytest.approx(5 / 7)
    assert scores.a20 == pytest.approx(400 / 7)


def test_to_dict_has_documented_keys_in_column_order():
    scores = Scores(n=1, mae=2, rmse=3, r2=4, wape=5, u95=6, gr125=7, a20=8)
    expected_keys = ["n", "mae", "rmse", "r2", "wape", "u95", "gr125", "a20"]
    assert list(scores.to_dict().items()) == list(zip(expected_keys, range(1, 9), strict=True))
