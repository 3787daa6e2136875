"""The posterior of a zero-mean Gaussian process (Rasmussen and Williams 2006, algorithm 2.1).

This module uses NumPy only, because saved models condition on observations when they predict.
"""

import numpy as np

from elute.core.typing import FloatArray


class GaussianProcessPosterior:
    """The distribution at a set of query points, given noisy observations at a set of training points.

    Parameters
    ----------
    training_covariance
        Covariance of the observations, including their noise. Shape (training_count, training_count).
    cross_covariance
        Covariance between the training points and the query points. Shape (training_count, query_count).

    Raises
    ------
    numpy.linalg.LinAlgError
        If `training_covariance` is not positive definite.
    """

    def __init__(self, training_covariance: FloatArray, cross_covariance: FloatArray) -> None:
        self._inverse_cholesky_factor = np.linalg.inv(np.linalg.cholesky(training_covariance))
        self._whitened_cross_covariance = self._inverse_cholesky_factor @ cross_covariance

    def compute_mean(self, training_values: FloatArray) -> FloatArray:
        """Compute the posterior mean at each query point from the observed `training_values`."""
        return (self._inverse_cholesky_factor @ training_values) @ self._whitened_cross_covariance

    def compute_variance(self, prior_variance: FloatArray | float) -> FloatArray:
        """Compute the posterior variance at each query point from its `prior_variance`.

        The result includes observation noise if `prior_variance` does. Rounding can make it slightly negative.
        """
        return prior_variance - (self._whitened_cross_covariance**2).sum(axis=0)

    def compute_covariance(self, query_index: int, prior_covariance: FloatArray) -> FloatArray:
        """Compute the posterior covariance of the query point `query_index` with each query point.

        `prior_covariance` is the kernel between the same points, with shape (query_count,).
        """
        return prior_covariance - self._whitened_cross_covariance[:, query_index] @ self._whitened_cross_covariance
