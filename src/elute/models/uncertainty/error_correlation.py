"""Correlation of the residuals along a curve and between the curves of a group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.grouping import compute_group_means, compute_group_weights, factorize_sorted, find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.core.validation import MAX_LEVEL
from elute.models.ensemble.member_predictions import FoldPredictions
from elute.models.uncertainty.calibration import CalibratedCurves, EnsembleCalibrator
from elute.numerics.interpolation import enforce_monotonicity, interpolate_linear, resample_curves
from elute.numerics.kernels import compute_matern32_kernel

# Normal scores at which the marginal quantile function is tabulated. The range holds 99.86% of the probability.
NORMAL_SCORE_GRID = np.linspace(-3.2, 3.2, 33)
# Heuristic: limits the intraclass correlation, so that one measured curve never determines the rest of its group.
MAX_GROUP_VARIANCE_FRACTION = 0.9
# Keeps variances positive when all residuals are zero.
MIN_VARIANCE = 1e-9
# Added to the diagonal, because the kernel matrix of closely spaced nodes is nearly singular.
CHOLESKY_JITTER = 1e-8
# A node this close to the last knot in log time is that knot.
LOG_TIME_TOLERANCE = 1e-9

# The semivariogram uses pairs this many observations apart, which spans all lags at a cost linear in the row count.
VARIOGRAM_ROW_OFFSETS = (1, 2, 4, 8, 16)
# Lags are grouped in bins of width 0.2 in log time.
VARIOGRAM_BINS_PER_LOG_TIME = 5
# Heuristic ranges of the grid search for the copula's parameters. Length scales are in log time.
CONSTANT_FRACTION_GRID = np.linspace(0.2, 0.95, 16)
LENGTH_SCALE_GRID = np.geomspace(0.5, 8, 13)


class _TemporalCorrelation(NamedTuple):
    constant_variance_fraction: float
    length_scale: float


@dataclass(frozen=True, kw_only=True)
class ErrorCorrelationModel:
    """A Gaussian copula over time, and a random intercept for each group.

    The normal scores of a curve's residuals at a distance d in log time have the correlation
    c + (1 - c) * matern32(d / length_scale), where c is `constant_variance_fraction`.

    Attributes
    ----------
    constant_variance_fraction
        Fraction of the variance that is common to all times of a curve.
    length_scale
        Length scale of the Matérn 3/2 kernel in log time.
    observation_variance, curve_variance, group_variance
        Second moments of the scaled residual of one observation, of the mean over a curve, and of the group intercept.
    """

    constant_variance_fraction: float
    length_scale: float
    observation_variance: float
    curve_variance: float
    group_variance: float

    @classmethod
    def fit(cls, folds: Sequence[FoldPredictions], calibrator: EnsembleCalibrator) -> "ErrorCorrelationModel":
        """Estimate the parameters by the method of moments, from the residuals of `calibrator` on `folds`."""
        fold_residuals = []
        fold_curve_means = []
        for fold in folds:
            curves = calibrator.calibrate_predictions(fold.predictions)
            scaled_residuals = curves.compute_scaled_residuals(fold.curve_index, fold.time, fold.value)
            fold_residuals.append(scaled_residuals)
            fold_curve_means.append(compute_group_means(fold.curve_index, scaled_residuals))
        curve_means = np.concatenate(fold_curve_means)
        curve_groups = factorize_sorted(
            np.concatenate([fold.group_index[find_first_rows(fold.curve_index)] for fold in folds])
        )
        curve_weights = compute_group_weights(curve_groups)
        curve_variance = max(float(np.average(curve_means**2, weights=curve_weights)), MIN_VARIANCE)
        group_variance = _estimate_group_variance(curve_means, curve_groups)
        normal_scores = [compute_normal_scores(residuals, calibrator) for residuals in fold_residuals]
        temporal_correlation = _fit_temporal_correlation(folds, normal_scores)
        return cls(
            constant_variance_fraction=temporal_correlation.constant_variance_fraction,
            length_scale=temporal_correlation.length_scale,
            observation_variance=max(float(np.mean(np.concatenate(fold_residuals) ** 2)), curve_variance),
            curve_variance=curve_variance,
            group_variance=float(np.clip(group_variance, 0, MAX_GROUP_VARIANCE_FRACTION * curve_variance)),
        )

    def condition_on_group_errors(
        self, prior: CalibratedCurves, mean_residuals: FloatArray, formulation_counts: FloatArray
    ) -> CalibratedCurves:
        """Update each curve of `prior` by the best linear unbiased predictor of its group's intercept.

        `mean_residuals` is the mean scaled residual of the `formulation_counts` measured formulations of each curve's
        group. Both have the shape (curve_count,). A curve with the count 0 keeps its prediction.
        """
        within_variance = self.curve_variance - self.group_variance
        weighted_group_variance = formulation_counts * self.group_variance
        reliability = weighted_group_variance / (weighted_group_variance + within_variance)
        scale_factors = np.sqrt(1 - reliability * self.group_variance / self.observation_variance)
        return prior.with_shifted_center(reliability * mean_residuals, scale_factors)

    def draw_curves(self, curves: CalibratedCurves, curve_scores: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draw samples whose marginal distributions agree with the pointwise intervals of `curves`.

        Parameters
        ----------
        curves
            The calibrated predictions.
        curve_scores : ndarray of shape (sample_count, curve_count)
            Standard normal values of the time-constant component. The caller may correlate them between targets.
        rng
            Source of the time-varying component.

        Returns
        -------
        ndarray of shape (sample_count, curve_count, node_count)
            Curves in the unit of the target, which are non-decreasing if their grid is monotonic.
        """
        grid = curves.grid
        constant_scores = curve_scores[:, :, None]
        if grid.time_grid is None:
            return _convert_scores_to_values(curves, constant_scores)

        shared_nodes = grid.time_grid.nodes
        process_samples = self._draw_matern_process(shared_nodes, curve_scores.size, rng)
        output_nodes = np.tile(grid.nodes, (len(curve_scores), 1)) if grid.has_nodes_per_curve else shared_nodes
        varying_scores = resample_curves(shared_nodes, process_samples, output_nodes).reshape(*curve_scores.shape, -1)
        normal_scores = (
            np.sqrt(self.constant_variance_fraction) * constant_scores
            + np.sqrt(1 - self.constant_variance_fraction) * varying_scores
        )
        values = _convert_scores_to_values(curves, normal_scores)
        if not grid.is_monotonic:
            return values
        # After the last knot, the error scale is inflated by assumption. The running maximum is used there, so that a
        # low value in the tail does not lower the values within the training times.
        is_in_range = grid.nodes <= grid.time_grid.knots[-1] + LOG_TIME_TOLERANCE
        running_maxima = np.maximum.accumulate(values, axis=-1)
        monotonic_values = enforce_monotonicity(np.where(is_in_range, values, running_maxima))
        return np.where(is_in_range, monotonic_values, running_maxima)

    def _draw_matern_process(self, nodes: FloatArray, sample_count: int, rng: np.random.Generator) -> FloatArray:
        """Draw `sample_count` paths with unit variance at `nodes`, as the rows of the result."""
        covariance = compute_matern32_kernel(np.abs(nodes[:, None] - nodes), self.length_scale)
        cholesky_factor = np.linalg.cholesky(covariance + CHOLESKY_JITTER * np.eye(len(nodes)))
        return rng.standard_normal((sample_count, len(nodes))) @ cholesky_factor.T


def compute_normal_scores(scaled_residuals: FloatArray, calibrator: EnsembleCalibrator) -> FloatArray:
    """Transform `scaled_residuals` to standard normal values, through the pointwise quantiles of `calibrator`."""
    from scipy.special import ndtri

    levels = np.minimum(calibrator.calibration.pointwise.get_level(np.abs(scaled_residuals)), MAX_LEVEL)
    return np.sign(scaled_residuals) * ndtri((1 + levels) / 2)


def _convert_scores_to_values(curves: CalibratedCurves, normal_scores: FloatArray) -> FloatArray:
    """Map `normal_scores`, of shape (sample_count, curve_count, node_count), to the interval limits of `curves`."""
    from scipy.special import erf

    levels = erf(np.abs(NORMAL_SCORE_GRID) / 2**0.5)
    multipliers = np.sign(NORMAL_SCORE_GRID) * curves.calibration.pointwise.get_multiplier(levels)
    # One row for each node of each curve, and one column for each tabulated score.
    quantile_table = np.stack([curves.compute_limit_curves(multiplier).ravel() for multiplier in multipliers], axis=1)
    row_index = np.arange(len(quantile_table)).reshape(curves.center.shape)
    return interpolate_linear(NORMAL_SCORE_GRID, quantile_table, row_index, normal_scores)


def _estimate_group_variance(curve_means: FloatArray, curve_groups: IntArray) -> float:
    """Estimate the variance of the group intercept as the mean product of two `curve_means` of the same group."""
    group_sizes = np.bincount(curve_groups)
    has_pairs = group_sizes > 1
    if not has_pairs.any():
        return 0.0
    product_sums = np.bincount(curve_groups, curve_means) ** 2 - np.bincount(curve_groups, curve_means**2)
    pair_counts = group_sizes * (group_sizes - 1)
    mean_products = product_sums[has_pairs] / pair_counts[has_pairs]
    return float(np.average(mean_products, weights=np.sqrt(group_sizes[has_pairs])))


def _fit_temporal_correlation(
    folds: Sequence[FoldPredictions], normal_scores: Sequence[FloatArray]
) -> _TemporalCorrelation:
    """Fit the copula to the binned semivariogram of the `normal_scores` of `folds`, by weighted least squares.

    The model's semivariogram is (1 - c) * (1 - matern32(lag / length_scale)), and a bin's weight is its pair count.
    """
    lag_parts = [np.zeros(0)]
    semivariance_parts = [np.zeros(0)]
    for fold, scores in zip(folds, normal_scores, strict=True):
        time_grid = fold.predictions.grid.time_grid
        if time_grid is None:
            continue
        log_times = time_grid.to_log_time(fold.time)
        for offset in VARIOGRAM_ROW_OFFSETS:
            is_same_curve = fold.curve_index[offset:] == fold.curve_index[:-offset]
            lag_parts.append(np.abs(log_times[offset:] - log_times[:-offset])[is_same_curve])
            semivariance_parts.append((scores[offset:] - scores[:-offset])[is_same_curve] ** 2 / 2)
    lags = np.concatenate(lag_parts)
    if not len(lags):
        # Without two points on one curve, the residual is taken to be constant and the length scale has no effect.
        return _TemporalCorrelation(constant_variance_fraction=1.0, length_scale=1.0)

    bin_index = factorize_sorted(np.round(VARIOGRAM_BINS_PER_LOG_TIME * lags))
    total_variance = max(float(np.var(np.hstack(normal_scores))), MIN_VARIANCE)
    bin_lags = compute_group_means(bin_index, lags)
    empirical_variogram = compute_group_means(bin_index, np.concatenate(semivariance_parts)) / total_variance
    constant_fractions, length_scales = (
        values.reshape(-1, 1) for values in np.meshgrid(CONSTANT_FRACTION_GRID, LENGTH_SCALE_GRID)
    )
    model_variograms = (1 - constant_fractions) * (1 - compute_matern32_kernel(bin_lags, length_scales))
    best_index = ((model_variograms - empirical_variogram) ** 2 @ np.bincount(bin_index)).argmin()
    return _TemporalCorrelation(
        constant_variance_fraction=float(constant_fractions[best_index, 0]),
        length_scale=float(length_scales[best_index, 0]),
    )
