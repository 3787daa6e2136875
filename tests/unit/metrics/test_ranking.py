"""TOPSIS and rank tests, against published values."""

import numpy as np
import pytest
from scipy.stats import friedmanchisquare

from elute.metrics.ranking import compute_topsis_scores, run_friedman_test

# The coating study's table, with one row per model. The columns are RMSE, R², U95, WAPE and GR125 in training; the same
# in test; and TOPSIS on the pooled metrics and on the test metrics.
PUBLISHED_TABLE = np.array(
    [
        [0.057, 0.961, 0.159, 0.150, 0.613, 0.066, 0.939, 0.181, 0.196, 0.516, 0.4302, 0.4085],
        [0.073, 0.946, 0.203, 0.213, 0.347, 0.076, 0.923, 0.209, 0.221, 0.323, 0.0000, 0.0000],
        [0.030, 0.991, 0.083, 0.079, 0.798, 0.045, 0.974, 0.122, 0.128, 0.581, 0.9800, 0.8919],
        [0.045, 0.977, 0.125, 0.110, 0.766, 0.055, 0.958, 0.151, 0.152, 0.645, 0.7217, 0.7632],
        [0.038, 0.982, 0.106, 0.109, 0.460, 0.052, 0.964, 0.142, 0.155, 0.419, 0.6545, 0.5860],
        [0.052, 0.967, 0.145, 0.158, 0.403, 0.065, 0.944, 0.177, 0.194, 0.387, 0.3842, 0.2969],
        [0.028, 0.991, 0.079, 0.086, 0.621, 0.045, 0.973, 0.124, 0.132, 0.452, 0.8385, 0.7077],
        [0.029, 0.991, 0.079, 0.087, 0.589, 0.046, 0.973, 0.125, 0.133, 0.452, 0.8152, 0.7036],
    ]
)
IS_BENEFIT = np.array([False, True, False, False, True])


def test_topsis_reproduces_coating_study():
    training_metrics = PUBLISHED_TABLE[:, :5]
    test_metrics = PUBLISHED_TABLE[:, 5:10]
    # RMSE and U95 are pooled as squares.
    exponents = np.array([2, 1, 2, 1, 1])
    pooled_metrics = (0.8 * training_metrics**exponents + 0.2 * test_metrics**exponents) ** (1 / exponents)
    np.testing.assert_allclose(compute_topsis_scores(pooled_metrics, IS_BENEFIT), PUBLISHED_TABLE[:, 10], atol=0.001)
    np.testing.assert_allclose(compute_topsis_scores(test_metrics, IS_BENEFIT), PUBLISHED_TABLE[:, 11], atol=0.001)


def test_nemenyi_p_value_matches_tabulated_critical_difference():
    """For three models, q is 2.343 at 5% (Demšar 2006). On 11 blocks, that is a difference of 1 in mean rank."""
    errors = np.tile([1.0, 2, 3], (11, 1))
    result = run_friedman_test(errors)
    assert result.test["statistic"] == friedmanchisquare(*errors.T).statistic
    assert result.mean_ranks.tolist() == [1, 2, 3]
    assert result.pairwise_p_values[0, 1] == pytest.approx(0.05, abs=0.001)
