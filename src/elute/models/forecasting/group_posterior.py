"""The ensemble members that update predicted curves by the given curves of their group.

On the link scale, a curve is its prior at the time r * t, plus a residual process in units of the prior's error scale.
The rate factor r is common to the group, and is integrated over a grid. The residual process is Gaussian, and partly
common to the group. In order, the three members are:

1. The posterior in which residuals are similar at the same predicted release, whatever the time. It carries a
   difference in rate or shape over to another time scale, such as from an accelerated test.
2. The posterior in which residuals are similar at the same time, as when a study shares its sampling and its medium.
3. The prior.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elute.core.grouping import compute_group_means
from elute.core.typing import FloatArray, IntArray
from elute.models.ensemble.member_predictions import MemberPredictions, OutputGrid
from elute.models.ensemble.members import DISTANCE_DECIMALS
from elute.models.uncertainty.calibration import CalibratedCurves
from elute.models.uncertainty.error_correlation import ErrorCorrelationModel
from elute.numerics.distances import compute_squared_distances
from elute.numerics.interpolation import interpolate_linear, resample_curves
from elute.numerics.kernels import compute_exponential_kernel, compute_matern32_kernel

# Heuristic weights of the three members, towards which the fitted weights are regularized.
GROUP_PRIOR_WEIGHTS = np.array([0.7, 0.3, 0.0])
# Natural logarithms of the rate factors, from 5 times slower to 5 times faster, and the SD of their normal prior.
LOG_RATE_FACTORS = np.linspace(-1.6, 1.6, 33)
LOG_RATE_SD = 0.4
# Heuristic length scales of the residual process: on the link scale, where the whole dose is 1.57, and in log time.
RELEASE_LENGTH_SCALE = 0.33
LOG_TIME_LENGTH_SCALE = 2.0
# Heuristic fractions of the residual variance: constant along a curve, and independent between readings.
CONSTANT_VARIANCE_FRACTION = 0.4
NOISE_VARIANCE_FRACTION = 0.05
# Heuristic: this fraction of the variance within a group is shared by curves with similar features. The length scale
# is an RMS difference of standardized features.
FEATURE_VARIANCE_FRACTION = 0.5
FEATURE_LENGTH_SCALE = 0.5
# Few groups can underestimate the intraclass correlation, which is therefore raised to this value.
MIN_GROUP_CORRELATION = 0.3
# Heuristic: the variance between curves, in units of the residual variance, that one given curve cannot reveal.
PRIOR_CURVE_VARIANCE = 0.3
# Each curve also has its own rate. The change from this step in the log rate predicts the error that it causes.
CURVE_LOG_RATE_STEP = 0.2


class PredictedCurves(NamedTuple):
    """The `prior` of some curves, and their `encoded_features` of shape (curve_count, encoded_feature_count)."""

    prior: CalibratedCurves
    encoded_features: FloatArray

    def select_curves(self, curve_indices: IntArray) -> "PredictedCurves":
        """Return the curves `curve_indices`."""
        return PredictedCurves(self.prior.select_curves(curve_indices), self.encoded_features[curve_indices])


class GivenPoints(NamedTuple):
    """Measurements in the units of the training data. `curve_index` is each one's row in its `PredictedCurves`."""

    curve_index: IntArray
    time: FloatArray
    value: FloatArray


class _PriorPoints(NamedTuple):
    """The prior at some points. `link_values` has a first axis for rate factors, and `coordinates` for members."""

    link_values: FloatArray
    residual_sd: FloatArray
    coordinates: FloatArray


class _Posterior(NamedTuple):
    """One member on the link scale, by curve and node. `misfit` is the RMS of the whitened given residuals."""

    mean: FloatArray
    rate_sd: FloatArray
    residual_sd: FloatArray
    misfit: float


def predict_group_members(
    query: PredictedCurves, given: PredictedCurves, points: GivenPoints, correlation: ErrorCorrelationModel
) -> MemberPredictions:
    """Predict the curves of `query` with every member, from `points` on the curves `given` of the same group."""
    prior = query.prior
    grid = prior.grid
    assert grid.time_grid is not None, "Only curves have a rate."
    query_index = np.arange(len(prior.center))[:, None]
    query_points = _evaluate_prior(prior, query_index, grid.time_grid.from_log_time(grid.nodes)[None], correlation)
    given_points = _evaluate_prior(given.prior, points.curve_index, points.time, correlation)
    residuals = (grid.transform.apply_link(points.value) - given_points.link_values) / given_points.residual_sd

    given_correlations = _compute_curve_correlations(_compute_feature_distances(given, given), correlation)
    np.fill_diagonal(given_correlations, 1)
    given_correlations = given_correlations[np.ix_(points.curve_index, points.curve_index)]
    distances = _compute_feature_distances(query, given)
    cross_correlations = _compute_curve_correlations(distances, correlation)[:, None, points.curve_index]
    posteriors = [
        _compute_posterior(
            query_points,
            residuals,
            given_correlations * _compute_point_correlations(given_coordinates, given_coordinates),
            cross_correlations * _compute_point_correlations(query_coordinates, given_coordinates),
        )
        for given_coordinates, query_coordinates in zip(given_points.coordinates, query_points.coordinates, strict=True)
    ]
    member_values = grid.transform.invert_link(np.array([posterior.mean for posterior in posteriors]))
    member_values[..., 0] = 0
    member_values = np.array([*grid.constrain_shape(member_values), prior.center])
    # The group explains less of a formulation that is unlike the given ones, or if those disagree with each other.
    within_group_errors = [
        query_points.residual_sd * np.sqrt(distances.min(axis=1, keepdims=True)),
        query_points.residual_sd * _compute_curve_spread(points.curve_index, residuals[len(LOG_RATE_FACTORS) // 2]),
    ]
    return MemberPredictions(
        grid=grid,
        member_values=member_values,
        baseline_predictions=member_values[:0],
        error_features=_build_error_features(grid, member_values, posteriors[0], within_group_errors),
        nearest_neighbor_distance=prior.relative_distance,
        unseen_category_fraction=np.zeros(len(prior.center)),
    )


def _evaluate_prior(
    prior: CalibratedCurves, curve_index: IntArray, times: FloatArray, correlation: ErrorCorrelationModel
) -> _PriorPoints:
    """Evaluate `prior` at `curve_index` and `times`, which broadcast against each other."""
    time_grid = prior.grid.time_grid
    assert time_grid is not None
    log_times = time_grid.to_log_time(times)
    scaled_log_times = time_grid.to_log_time(np.multiply.outer(np.exp(LOG_RATE_FACTORS), times))
    link_curves = prior.grid.transform.apply_link(prior.center)
    link_values = interpolate_linear(time_grid.nodes, link_curves, curve_index, log_times)
    error_scale = interpolate_linear(time_grid.nodes, prior.error_scale, curve_index, log_times)
    return _PriorPoints(
        link_values=interpolate_linear(time_grid.nodes, link_curves, curve_index, scaled_log_times),
        residual_sd=np.sqrt(correlation.observation_variance) * error_scale,
        coordinates=np.array(
            np.broadcast_arrays(link_values / RELEASE_LENGTH_SCALE, log_times / LOG_TIME_LENGTH_SCALE)
        ),
    )


def _compute_feature_distances(curves: PredictedCurves, given: PredictedCurves) -> FloatArray:
    """Compute the RMS difference between the encoded features of each of `curves` and each of `given`."""
    squared_distances = compute_squared_distances(curves.encoded_features, given.encoded_features)
    return np.sqrt(squared_distances / given.encoded_features.shape[1]).round(DISTANCE_DECIMALS)


def _compute_curve_correlations(distances: FloatArray, correlation: ErrorCorrelationModel) -> FloatArray:
    """Compute the correlation between distinct curves of one group, whose features are `distances` apart."""
    group_correlation = max(correlation.group_variance / correlation.curve_variance, MIN_GROUP_CORRELATION)
    similarities = compute_exponential_kernel(distances, FEATURE_LENGTH_SCALE)
    return group_correlation + (1 - group_correlation) * FEATURE_VARIANCE_FRACTION * similarities


def _compute_point_correlations(coordinates: FloatArray, given_coordinates: FloatArray) -> FloatArray:
    """Compute the correlation along a curve between `coordinates` and, on a new last axis, `given_coordinates`."""
    similarities = compute_matern32_kernel(np.abs(coordinates[..., None] - given_coordinates), 1.0)
    return CONSTANT_VARIANCE_FRACTION + (1 - CONSTANT_VARIANCE_FRACTION) * similarities


def _compute_posterior(
    query_points: _PriorPoints, residuals: FloatArray, covariance: FloatArray, cross_covariance: FloatArray
) -> _Posterior:
    """Condition on `residuals`, which have a row for each rate factor, and average over those factors.

    `covariance` is that of the given points without noise. `cross_covariance` has the axes curve, node and given point.
    """
    point_count = len(covariance)
    precision = np.linalg.inv(covariance + NOISE_VARIANCE_FRACTION * np.eye(point_count))
    coefficients = residuals @ precision
    squared_norms = (coefficients * residuals).sum(axis=1)
    log_weights = -(squared_norms + (LOG_RATE_FACTORS / LOG_RATE_SD) ** 2) / 2
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()

    residual_means = np.moveaxis(cross_covariance @ coefficients.T, -1, 0)
    link_values = query_points.link_values + query_points.residual_sd * residual_means
    mean = np.tensordot(weights, link_values, 1)
    explained_fractions = ((cross_covariance @ precision) * cross_covariance).sum(axis=-1)
    return _Posterior(
        mean=mean,
        rate_sd=np.sqrt(np.tensordot(weights, (link_values - mean) ** 2, 1)),
        residual_sd=query_points.residual_sd * np.sqrt(1 - explained_fractions),
        misfit=float(np.sqrt(weights @ squared_norms / point_count)),
    )


def _compute_curve_spread(curve_index: IntArray, residuals: FloatArray) -> float:
    """Estimate the SD, between the given curves, of their mean scaled `residuals`."""
    curve_means = compute_group_means(curve_index, residuals)
    return float(np.sqrt(PRIOR_CURVE_VARIANCE / len(curve_means) + curve_means.var()))


def _build_error_features(
    grid: OutputGrid, member_values: FloatArray, posterior: _Posterior, within_group_errors: Sequence[FloatArray]
) -> FloatArray:
    """Stack `within_group_errors` and the other predictors of the error of `member_values` on `grid`."""
    assert grid.time_grid is not None
    by_release, by_time, unconditioned = grid.transform.apply_link(member_values)
    times = grid.time_grid.from_log_time(grid.nodes)
    slower, faster = (
        resample_curves(grid.nodes, by_release, grid.time_grid.to_log_time(times * np.exp(log_factor)))
        for log_factor in (-CURVE_LOG_RATE_STEP, CURVE_LOG_RATE_STEP)
    )
    # Saved coefficients refer to these features by index.
    return np.array(
        [
            posterior.residual_sd,
            posterior.residual_sd * posterior.misfit,
            posterior.rate_sd,
            np.abs(faster - slower),
            np.abs(by_release - by_time),
            np.abs(by_release - unconditioned),
            grid.transform.compute_link_sensitivity(member_values[0]),
            *within_group_errors,
        ]
    )
