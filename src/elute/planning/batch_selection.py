"""Greedy selection of a batch of runs that balances expected improvement against exploration."""

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray
from elute.numerics.distances import compute_squared_distances
from elute.numerics.gaussian_process import GaussianProcessPosterior
from elute.numerics.kernels import compute_matern32_kernel

# A fixed Gaussian process of unit variance on the encoded settings measures how unexplored a run is. It predicts no
# response, so its hyperparameters are heuristics and are not fitted.
LENGTH_SCALE = 0.8
NOISE_VARIANCE = 0.02
# Expected improvement spans orders of magnitude and the posterior SD does not; this exponent gives them equal say.
EXPLORATION_EXPONENT = 4.0
# The posterior is cubic in the number of known runs.
MAX_KNOWN_RUNS = 600
# Keep the logarithms finite.
MIN_IMPROVEMENT = 1e-300
MIN_VARIANCE = 1e-12


def select_batch(
    features: FloatArray, expected_improvement: FloatArray, known_features: FloatArray, run_count: int, explore: float
) -> list[int]:
    """Select up to `run_count` rows of `features`, one at a time.

    Each maximizes improvement^(1 − explore) × SD^(`EXPLORATION_EXPONENT` × explore), where SD is the posterior standard
    deviation given `known_features` and the rows selected before it.
    """
    known_features = known_features[select_evenly_spaced_indices(len(known_features), MAX_KNOWN_RUNS)]
    posterior = GaussianProcessPosterior(
        _compute_kernel(known_features, known_features) + NOISE_VARIANCE * np.eye(len(known_features)),
        _compute_kernel(known_features, features),
    )
    variances = posterior.compute_variance(1.0)
    improvement_scores = (1 - explore) * np.log(expected_improvement + MIN_IMPROVEMENT)
    # One row for each selected run: the rank-one update that it makes to the posterior covariance.
    updates = np.zeros((0, len(features)))
    selected_rows: list[int] = []
    for _ in range(min(run_count, len(features))):
        scores = improvement_scores + explore * EXPLORATION_EXPONENT * np.log(np.maximum(variances, MIN_VARIANCE)) / 2
        scores[selected_rows] = -np.inf
        row = int(scores.argmax())
        selected_rows.append(row)
        covariances = posterior.compute_covariance(row, _compute_kernel(features[[row]], features)[0])
        covariances -= updates[:, row] @ updates
        updates = np.vstack([updates, covariances / np.sqrt(max(variances[row], 0) + NOISE_VARIANCE)])
        variances -= updates[-1] ** 2
    return selected_rows


def _compute_kernel(points: FloatArray, reference_points: FloatArray) -> FloatArray:
    return compute_matern32_kernel(np.sqrt(compute_squared_distances(points, reference_points)), LENGTH_SCALE)
