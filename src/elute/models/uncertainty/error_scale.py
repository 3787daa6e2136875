"""A regression model of the magnitude of link-scale residuals, which normalizes the conformal scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import compute_group_weights
from elute.core.typing import FloatArray, IntArray
from elute.models.ensemble.member_predictions import FoldPredictions, MemberPredictions

# The quantile of the absolute residual that is modeled. It is near the interval levels that users request.
RESIDUAL_QUANTILE = 0.88
# The quantile for the residuals of one sign, which leaves half as many beyond it.
ONE_SIDED_RESIDUAL_QUANTILE = (1 + RESIDUAL_QUANTILE) / 2
# Bounds the cost of the regression, which has only a few coefficients.
MAX_RESIDUAL_COUNT = 5_000
# A fixed number of reweighting steps suffices, because the conformal quantiles correct the overall level.
REWEIGHTING_ITERATION_COUNT = 20
# Offsets in the denominators of the regression weights, as fractions of the marginal scale. The first limits the
# influence of rows with a small fitted scale; the second smooths the pinball loss at zero.
FITTED_SCALE_OFFSET = 0.5
PINBALL_SMOOTHING = 0.02
# Keep the scale positive: the marginal scale in link units, and the intercept as a fraction of it.
MIN_MARGINAL_SCALE = 1e-6
MIN_INTERCEPT_FRACTION = 0.04
# Each error feature is raised to at least this quantile of its held-out values.
FEATURE_FLOOR_QUANTILE = 0.05
# Heuristic: with few groups the coefficients are noisy, so the exponent is 1 - 3 / (group_count + 5).
SHRINKAGE_STRENGTH = 3
SHRINKAGE_GROUP_OFFSET = 5
# Assumed limit on each factor by which extrapolation, in the features or in time, widens an interval.
MAX_EXTRAPOLATION_FACTOR = 3.0
# Assumed distance in log time beyond the last knot at which the scale has doubled.
DOUBLING_LOG_TIME = 2


@dataclass(frozen=True, kw_only=True)
class ErrorScaleModel:
    """Non-negative linear quantile regression of the absolute residual on `MemberPredictions.error_features`.

    With q = intercept + coefficients @ max(error_features, feature_floors), the scale is
    marginal_scale * (q / marginal_scale) ** shrinkage_exponent. It increases further for a query that is farther from
    the training data than every held-out curve, and for times after the last knot.

    Attributes
    ----------
    marginal_scale
        The quantile of all absolute residuals, on the link scale.
    intercept
        Positive constant term, on the link scale.
    coefficients, feature_floors : ndarray of shape (error_feature_count,)
        Slope and lower limit of each error feature.
    shrinkage_exponent
        From 0, for a constant scale, to 1, for the unshrunk regression.
    max_validation_distance
        Largest nearest-neighbor distance of a held-out curve.
    """

    marginal_scale: float
    intercept: float
    coefficients: FloatArray
    feature_floors: FloatArray
    shrinkage_exponent: float
    max_validation_distance: float

    @classmethod
    def fit(
        cls,
        folds: Sequence[FoldPredictions],
        residuals: FloatArray,
        group_index: IntArray,
        level: float = RESIDUAL_QUANTILE,
    ) -> "ErrorScaleModel":
        """Fit the quantile at `level` of the link-scale `residuals` of the concatenated observations of `folds`."""
        error_features = np.hstack([fold.interpolate_stack(fold.predictions.error_features) for fold in folds])
        rows = select_evenly_spaced_indices(len(residuals), MAX_RESIDUAL_COUNT)
        design_matrix = np.vstack([np.ones(len(residuals)), error_features]).T[rows]
        absolute_residuals = np.abs(residuals[rows])
        sample_weights = compute_group_weights(group_index[rows])
        quantile = np.quantile(absolute_residuals, level, weights=sample_weights, method="inverted_cdf")
        marginal_scale = max(float(quantile), MIN_MARGINAL_SCALE)
        coefficients = _fit_quantile_regression(
            design_matrix, absolute_residuals, sample_weights, marginal_scale, level
        )
        group_count = len(np.unique(group_index))
        return cls(
            marginal_scale=marginal_scale,
            intercept=max(float(coefficients[0]), MIN_INTERCEPT_FRACTION * marginal_scale),
            coefficients=coefficients[1:],
            feature_floors=np.quantile(error_features, FEATURE_FLOOR_QUANTILE, axis=1),
            shrinkage_exponent=1 - SHRINKAGE_STRENGTH / (group_count + SHRINKAGE_GROUP_OFFSET),
            max_validation_distance=max(float(fold.predictions.nearest_neighbor_distance.max()) for fold in folds),
        )

    def predict_scale(self, predictions: MemberPredictions) -> FloatArray:
        """Predict the error scale of `predictions` in link units, with the shape (curve_count, node_count)."""
        # At a training formulation the error features vanish, but the error of repeating it in a new group does not.
        error_features = np.maximum(predictions.error_features, self.feature_floors[:, None, None])
        quantiles = self.intercept + np.tensordot(self.coefficients, error_features, 1)
        scale = self.marginal_scale * (quantiles / self.marginal_scale) ** self.shrinkage_exponent
        if self.max_validation_distance > 0:
            relative_distance = predictions.nearest_neighbor_distance / self.max_validation_distance
            scale *= np.clip(relative_distance, 1, MAX_EXTRAPOLATION_FACTOR)[:, None]
        time_grid = predictions.grid.time_grid
        if time_grid is not None:
            excess_log_time = predictions.grid.nodes - time_grid.knots[-1]
            scale *= np.clip(1 + excess_log_time / DOUBLING_LOG_TIME, 1, MAX_EXTRAPOLATION_FACTOR)
        return scale


def _fit_quantile_regression(
    design_matrix: FloatArray, response: FloatArray, sample_weights: FloatArray, marginal_scale: float, level: float
) -> FloatArray:
    """Return the non-negative coefficients of `design_matrix` for the quantile at `level` of `response`.

    Iteratively reweighted least squares minimizes the pinball loss, starting from the constant `marginal_scale`.
    Each row's loss is divided by its fitted value, so that relative errors count and not absolute ones.
    """
    from scipy.optimize import nnls

    fitted = np.full(len(response), marginal_scale)
    for _ in range(REWEIGHTING_ITERATION_COUNT):
        pinball_slopes = np.where(response > fitted, level, 1 - level)
        relative_slopes = pinball_slopes / (fitted + FITTED_SCALE_OFFSET * marginal_scale)
        smoothed_deviations = np.abs(response - fitted) + PINBALL_SMOOTHING * marginal_scale
        sqrt_weights = np.sqrt(sample_weights * relative_slopes / smoothed_deviations)
        coefficients, _ = nnls(design_matrix * sqrt_weights[:, None], response * sqrt_weights)
        fitted = design_matrix @ coefficients
    return coefficients
