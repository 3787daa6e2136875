"""The methods of weighting estimators by their held-out predictions."""

import numpy as np
import pytest

from elute.models.ensemble.weighting_methods import WEIGHTING_METHODS, compute_damsphere_weights, compute_r2_weights

OBSERVED = np.array([-1.0, 1])


@pytest.mark.parametrize("error_sds", [(1, 1.5), (1, 30), (2, 1)])
def test_damsphere_matches_closed_form_for_two_estimators(error_sds):
    observation_count = 80
    errors = np.random.default_rng(0).normal(0.3, error_sds, (observation_count, 2))
    (first_loss, cross_term), (_, second_loss) = errors.T @ errors / observation_count + np.cov(errors.T)
    first_weight = np.clip((second_loss - cross_term) / (first_loss + second_loss - 2 * cross_term), 0.05, 0.95)

    actual = compute_damsphere_weights(errors.T, np.zeros(observation_count))

    np.testing.assert_allclose(actual, [first_weight, 1 - first_weight], atol=1e-6)


def test_r2_weights_are_proportional_to_positive_r2():
    actual = compute_r2_weights(np.array([OBSERVED, OBSERVED + 0.5, -OBSERVED]), OBSERVED)
    np.testing.assert_allclose(actual, np.array([1, 0.75, 0]) / 1.75)


@pytest.mark.parametrize("compute_weights", [compute_r2_weights, compute_damsphere_weights])
def test_identical_estimators_have_equal_weights(compute_weights):
    np.testing.assert_allclose(compute_weights(np.array([-OBSERVED, -OBSERVED]), OBSERVED), [0.5, 0.5], atol=1e-3)


@pytest.mark.parametrize("method_name", WEIGHTING_METHODS)
def test_most_accurate_estimator_has_largest_weight(method_name):
    rng = np.random.default_rng(0)
    observed = rng.normal(size=200)
    predictions = observed + rng.normal(0, [[0.2], [0.9], [0.6]], (3, 200))

    weights = WEIGHTING_METHODS[method_name](predictions, observed)

    assert weights.sum() == pytest.approx(1)
    assert weights.argmax() == 0
