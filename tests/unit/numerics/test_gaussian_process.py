"""The Gaussian process posterior, with the kernels and distances that it is used with."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from elute.numerics.distances import compute_squared_distances
from elute.numerics.gaussian_process import GaussianProcessPosterior
from elute.numerics.kernels import compute_matern32_kernel
from tests.support.regression_rows import X_QUERY, X, Y

LENGTH_SCALE = 0.8
NOISE_VARIANCE = 0.1


def compute_covariance(points, reference_points):
    """Compute the Matérn 3/2 covariance between `points` and `reference_points`."""
    return compute_matern32_kernel(np.sqrt(compute_squared_distances(points, reference_points)), LENGTH_SCALE)


def test_posterior_matches_sklearn():
    reference = GaussianProcessRegressor(Matern(LENGTH_SCALE, nu=1.5), alpha=NOISE_VARIANCE, optimizer=None)
    expected_mean, expected_covariance = reference.fit(X, Y).predict(X_QUERY, return_cov=True)

    training_covariance = compute_covariance(X, X) + NOISE_VARIANCE * np.eye(len(X))
    posterior = GaussianProcessPosterior(training_covariance, compute_covariance(X, X_QUERY))

    np.testing.assert_allclose(posterior.compute_mean(Y), expected_mean, atol=1e-9)
    np.testing.assert_allclose(posterior.compute_variance(1.0), expected_covariance.diagonal(), atol=1e-9)
    actual_row = posterior.compute_covariance(3, compute_covariance(X_QUERY, X_QUERY)[3])
    np.testing.assert_allclose(actual_row, expected_covariance[3], atol=1e-9)
