"""Metrics of prediction intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mean_pinball_loss

from elute.metrics.intervals import compute_coverage, compute_interval_score


@given(seed=st.integers(0, 2**31))
def test_interval_score_equals_scaled_pinball_losses(seed):
    measured, predicted = np.random.default_rng(seed).random((2, 30))
    lower = predicted - 0.2
    upper = predicted + 0.2
    expected = 20 * (mean_pinball_loss(measured, lower, alpha=0.05) + mean_pinball_loss(measured, upper, alpha=0.95))
    assert compute_interval_score(measured, lower, upper, level=0.9) == pytest.approx(expected)


def test_coverage_includes_both_limits():
    assert compute_coverage(np.array([0, 1, 2, 3.0]), np.full(4, 1.0), np.full(4, 2.0)) == 0.5
