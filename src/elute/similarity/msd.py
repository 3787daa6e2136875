"""The multivariate statistical distance (MSD) of Tsong et al. (1996)."""

from dataclasses import dataclass

import numpy as np

from elute.core.typing import FloatArray

# The similarity limit is the distance of this difference, in percentage points, at every time.
ALLOWED_DIFFERENCE = 10.0
CONFIDENCE_LEVEL = 0.9
# A covariance matrix counts as singular if an eigenvalue is below this fraction of the largest, or of 1 (%²).
MIN_RELATIVE_EIGENVALUE = 1e-10


@dataclass(frozen=True, kw_only=True)
class MultivariateDistance:
    """The Mahalanobis `distance` between the means, its 90% `upper` bound, and the `limit` for similarity."""

    distance: float
    upper: float
    limit: float


def compute_msd(reference: FloatArray, test: FloatArray) -> MultivariateDistance | None:
    """Compute the distance between two products from those units that have every reading.

    Parameters
    ----------
    reference, test : ndarray of shape (times, units)
        Dissolution in percent, at the same times.

    Returns
    -------
    MultivariateDistance or None
        None if there are too few such units, or their pooled covariance is singular.
    """
    from scipy.special import fdtri

    reference = reference[:, ~np.isnan(reference).any(axis=0)]
    test = test[:, ~np.isnan(test).any(axis=0)]
    time_count, reference_count = reference.shape
    test_count = test.shape[1]
    total_count = reference_count + test_count
    degrees_of_freedom = total_count - time_count - 1
    if min(reference_count, test_count) < 2 or degrees_of_freedom < 1:
        return None

    reference_mean = reference.mean(axis=1)
    test_mean = test.mean(axis=1)
    deviations = np.hstack([reference - reference_mean[:, None], test - test_mean[:, None]])
    eigenvalues, eigenvectors = np.linalg.eigh(deviations @ deviations.T / (total_count - 2))
    if eigenvalues[0] <= MIN_RELATIVE_EIGENVALUE * max(eigenvalues[-1], 1):
        return None

    differences = np.array([test_mean - reference_mean, np.full(time_count, ALLOWED_DIFFERENCE)])
    distance, limit = np.sqrt(((differences @ eigenvectors) ** 2 / eigenvalues).sum(axis=1)).tolist()
    # This factor converts a squared distance to an F statistic, as in Hotelling's T² test.
    f_scale = reference_count * test_count / total_count * degrees_of_freedom / ((total_count - 2) * time_count)
    confidence_radius = float(np.sqrt(fdtri(time_count, degrees_of_freedom, CONFIDENCE_LEVEL) / f_scale))
    return MultivariateDistance(distance=distance, upper=distance + confidence_radius, limit=limit)
