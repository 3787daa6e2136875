"""Partial least squares for one target. One fit gives the model for every number of components."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray
from elute.estimators.base import Regressor
from elute.estimators.predictors import QuadraticPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.splitters import assign_group_folds
from elute.preprocessing.projection import SpectralFeatureConfig

# Heuristics: the usual limits of a chemometric calibration, and its size if one group allows no cross-validation.
MAX_COMPONENT_COUNT = 20
FOLD_COUNT = 10
SINGLE_GROUP_COMPONENT_COUNT = 2
# A remaining covariance below these tolerances is rounding error, so the fit is exact.
RELATIVE_COVARIANCE_TOLERANCE = 1e-9
ABSOLUTE_COVARIANCE_TOLERANCE = 1e-12
# Rounding the errors makes ties go to the fewest components.
ERROR_DECIMALS = 9


class _CoefficientPath(NamedTuple):
    """Linear models with 1, 2, … components: an intercept and a row of coefficients for each."""

    intercepts: FloatArray
    coefficients: FloatArray


class PLSRegressor(Regressor):
    """Weighted partial least squares, by NIPALS on the covariance matrix.

    Parameters
    ----------
    n_components
        Number of components. If None, it is chosen by cross-validation over the groups of the training rows.
    random_state
        Seed of the folds of that cross-validation.
    """

    def __init__(self, *, n_components: int | None = None, random_state: int | None = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit_predictor(self, rows: TrainingRows) -> QuadraticPredictor:
        """Fit to `rows`, and return a predictor without quadratic terms."""
        path = _compute_coefficient_path(rows, self.n_components or self._select_component_count(rows))
        return QuadraticPredictor(
            intercept=float(path.intercepts[-1]),
            linear_coefficients=path.coefficients[-1],
            quadratic_columns=np.zeros(0, int),
            quadratic_coefficients=np.zeros((0, 0)),
        )

    def fit_predict_stages(
        self, rows: TrainingRows, query_features: FloatArray, stage_values: Sequence[int]
    ) -> Iterator[FloatArray]:
        """Yield the predictions for `query_features` with each of the component counts `stage_values`."""
        path = _compute_coefficient_path(rows, max(stage_values))
        for component_count in stage_values:
            yield path.intercepts[component_count - 1] + query_features @ path.coefficients[component_count - 1]

    def _select_component_count(self, rows: TrainingRows) -> int:
        """Return the number of components with the least weighted squared error on held-out groups of `rows`."""
        if len(np.unique(rows.group_index)) == 1:
            return SINGLE_GROUP_COMPONENT_COUNT
        fold_index = assign_group_folds(rows.group_index, FOLD_COUNT, self.resolve_seed())
        squared_errors = np.zeros(MAX_COMPONENT_COUNT)
        for fold in range(fold_index.max() + 1):
            is_held_out = fold_index == fold
            path = _compute_coefficient_path(rows[~is_held_out], MAX_COMPONENT_COUNT)
            residuals = (
                path.intercepts + rows.features[is_held_out] @ path.coefficients.T - rows.targets[is_held_out, None]
            )
            squared_errors += rows.weights[is_held_out] @ residuals**2
        return 1 + int(squared_errors.round(ERROR_DECIMALS).argmin())


def _compute_coefficient_path(rows: TrainingRows, component_count: int) -> _CoefficientPath:
    """Fit 1 to `component_count` components to `rows`. Components after an exact fit change nothing."""
    weights = rows.normalized_weights
    feature_means = np.average(rows.features, axis=0, weights=weights)
    target_mean = np.average(rows.targets, weights=weights)
    # Scaling each centered row by the square root of its weight gives the weighted covariances.
    features = (rows.features - feature_means) * np.sqrt(weights)[:, None]
    targets = (rows.targets - target_mean) * np.sqrt(weights)
    gram_matrix = features.T @ features
    covariance = features.T @ targets
    rotations = np.zeros((component_count, features.shape[1]))
    loadings = np.zeros_like(rotations)
    coefficient_increments = np.zeros_like(rotations)
    tolerance = RELATIVE_COVARIANCE_TOLERANCE * np.linalg.norm(covariance) + ABSOLUTE_COVARIANCE_TOLERANCE
    for component in range(component_count):
        if np.linalg.norm(covariance) <= tolerance:
            break
        rotation = covariance - rotations.T @ (loadings @ covariance)
        score_variance = rotation @ gram_matrix @ rotation
        target_loading = rotation @ covariance / score_variance
        rotations[component] = rotation
        loadings[component] = gram_matrix @ rotation / score_variance
        coefficient_increments[component] = target_loading * rotation
        covariance = covariance - target_loading * gram_matrix @ rotation
    coefficients = coefficient_increments.cumsum(axis=0)
    return _CoefficientPath(intercepts=target_mean - coefficients @ feature_means, coefficients=coefficients)


SPEC = EstimatorSpec(
    name="pls",
    title="partial least squares",
    create_estimator=PLSRegressor,
    search_space={"n_components": range(1, MAX_COMPONENT_COUNT + 1)},
    staged_parameter="n_components",
    spectral_view=SpectralFeatureConfig(kind="whole"),
    is_linear=True,
)
