"""The methods of weighting estimators that the `ensemble` parameter selects.

Each takes held-out `predictions` of shape (estimator_count, observation_count) and the `observed` values of shape
(observation_count,). It returns non-negative weights of shape (estimator_count,) that sum to 1.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from elute.core.typing import FloatArray
from elute.model_selection.budget import SearchBudget
from elute.model_selection.search import minimize_cost

# Damsphere gives every estimator at least this fraction of an equal weight, so that none leaves the ensemble.
MIN_WEIGHT_FRACTION = 0.1
# A ridge that is too small to move a unique optimum, but weights identical estimators equally.
TIE_BREAKING_RIDGE = 1e-6
# Prevents division by zero in R² for a constant target.
MIN_VARIANCE = 1e-300
# Keeps the normalization defined at the origin of the search space.
WEIGHT_OFFSET = 1e-9
# One evaluation is only a matrix product, so the search does not depend on the user's tuning budget.
WEIGHT_SEARCH_BUDGET = SearchBudget(iterations=30, population=15)
WEIGHT_SEARCH_SEED = 0


def compute_r2_weights(predictions: FloatArray, observed: FloatArray) -> FloatArray:
    """Weight the rows of `predictions` in proportion to max(R², 0) on `observed`, or equally if no R² is positive."""
    mean_squared_errors = ((predictions - observed) ** 2).mean(axis=1)
    r2_scores = np.maximum(1 - mean_squared_errors / max(float(observed.var()), MIN_VARIANCE), 0)
    if not r2_scores.any():
        return np.full(len(r2_scores), 1 / len(r2_scores))
    return r2_scores / r2_scores.sum()


def compute_damsphere_weights(predictions: FloatArray, observed: FloatArray) -> FloatArray:
    """Weight the rows of `predictions` to minimize the mean squared error plus the error variance on `observed`.

    Damsphere defines the weights as the squared coordinates of a point on the unit sphere. These range over the
    simplex, so the optimum is the minimum-norm point of a convex hull, which non-negative least squares finds exactly.
    """
    from scipy.optimize import nnls

    errors = (predictions - observed).T
    observation_count, estimator_count = errors.shape
    centered_errors = errors - errors.mean(axis=0)
    # The criterion is the squared norm of `criterion_matrix @ weights`.
    criterion_matrix = np.vstack(
        [errors / np.sqrt(observation_count), centered_errors / np.sqrt(max(observation_count - 1, 1))]
    )
    min_weight = MIN_WEIGHT_FRACTION / estimator_count
    identity = np.eye(estimator_count)
    vertices = criterion_matrix @ (min_weight + (1 - MIN_WEIGHT_FRACTION) * identity)
    normalized_vertices = vertices / (np.linalg.norm(vertices) or 1)
    # The last row, whose response is 1, excludes the zero solution. Normalizing then gives the convex combination.
    design_matrix = np.vstack([normalized_vertices, TIE_BREAKING_RIDGE * identity, np.ones(estimator_count)])
    response = np.r_[np.zeros(len(design_matrix) - 1), 1]
    coefficients, _ = nnls(design_matrix, response)
    return min_weight + (1 - MIN_WEIGHT_FRACTION) * coefficients / coefficients.sum()


def search_weights(search_method: str, predictions: FloatArray, observed: FloatArray) -> FloatArray:
    """Weight the rows of `predictions` by minimizing the RMSE on `observed` with the metaheuristic `search_method`."""

    def compute_rmse(point: FloatArray, _: float) -> float:
        return float(np.sqrt(np.mean((_normalize_weights(point) @ predictions - observed) ** 2)))

    result = minimize_cost(search_method, compute_rmse, len(predictions), WEIGHT_SEARCH_BUDGET, WEIGHT_SEARCH_SEED)
    return _normalize_weights(result.best_point)


def _normalize_weights(point: FloatArray) -> FloatArray:
    weights = point + WEIGHT_OFFSET
    return weights / weights.sum()


WEIGHTING_METHODS: dict[str, Callable[[FloatArray, FloatArray], FloatArray]] = {
    "damsphere": compute_damsphere_weights,
    "weighted": compute_r2_weights,
    "puma": partial(search_weights, "puma"),
    "kite": partial(search_weights, "kite"),
}
